#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "outbox/core/store.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/gaps.hpp"
#include "outbox/schedule/id_set.hpp"
#include "outbox/schedule/ref_queue.hpp"

namespace outbox::detail {

/// Finds each pending row once, in an order that is safe to deliver in.
///
/// If A must precede B, then A has the lower id and every snapshot that shows B shows A. A full scan
/// covers all the gaps below the last id that it returns, in one snapshot, so it never finds B first.
class Scanner {
 public:
  static constexpr std::size_t scan_rows = 20'000;
  static constexpr std::size_t audit_rows = 5'000;
  static constexpr std::size_t crowded_rows = 5'000;
  static constexpr std::chrono::seconds audit_interval{1};

  explicit Scanner(Duration poll_interval) : poll_interval_{poll_interval} {}

  [[nodiscard]] Time due() const { return woken_ ? at_once : std::min(next_poll_, next_audit_); }
  void wake() { woken_ = true; }

  ScanRequest request(Time now) {
    asked_at_ = now;
    if (now >= next_audit_) return ask(Kind::audit, {{audit_from_, every_id.last}}, audit_rows);
    if (!std::exchange(woken_, false) && now < next_full_) return ask(Kind::peek, {gaps_.ranges().back()}, 1);
    known_in_gaps_ = 0;
    for (const IdRange& range : gaps_.ranges()) known_in_gaps_ += known_.count_in(range);
    // Rows that we know must not use up the limit, or the scan would never get past them.
    return ask(Kind::full, gaps_.ranges(), scan_rows + known_in_gaps_);
  }

  /// Takes the answer to the last request, whose anchor was intact.
  void accept(const ScanResult& result, Time now) {
    anchor_ = result.newest;
    switch (kind_) {
      case Kind::full:
        return accept_full(result.pending, now);
      case Kind::peek:
        woken_ = woken_ || !result.pending.empty();
        return ease(now);
      case Kind::audit:
        return accept_audit(result.pending, now);
    }
  }

  /// The row is finished, and is to be found again only if it turns pending again.
  void forget(RowId id) { known_.erase(id); }

  /// Rows found and not yet read.
  [[nodiscard]] RefQueue& unread() { return unread_; }
  [[nodiscard]] const RefQueue& unread() const { return unread_; }
  [[nodiscard]] std::size_t known() const { return known_.size(); }
  /// Covers every id found so far.
  [[nodiscard]] Anchor anchor() const { return anchor_.value_or(Anchor{}); }

 private:
  enum class Kind {
    full,
    /// Looks only past the last row. It stands in for full scans while those are slow, because many rows
    /// wait inside merged gaps, and calls for one when it sees anything.
    peek,
    /// Walks the table a slice at a time for rows that somebody made pending again. They have waived order.
    audit,
  };

  ScanRequest ask(Kind kind, std::vector<IdRange> ranges, std::size_t limit) {
    kind_ = kind;
    limit_ = limit;
    return {anchor_, std::move(ranges), limit};
  }

  void accept_full(const std::vector<RowRef>& pending, Time now) {
    std::vector<RowId> found;
    for (const RowRef& ref : pending) {
      if (admit(ref)) found.push_back(ref.id);
    }
    // The largest id stays a gap so that there is always a range to scan.
    if (!found.empty() && found.back() == every_id.last) found.pop_back();
    gaps_.fill(found);
    if (!found.empty()) wait_ = {};
    ease(now);
    woken_ = woken_ || pending.size() == limit_;

    const bool slow = known_in_gaps_ >= crowded_rows && pending.size() < limit_;
    next_full_ = slow ? now + std::min<Duration>(10 * (now - asked_at_), std::chrono::seconds{1}) : at_once;
    if (next_audit_ == never) next_audit_ = now + audit_interval;
  }

  void accept_audit(const std::vector<RowRef>& pending, Time now) {
    bool found = false;
    for (const RowRef& ref : pending) {
      // A row in a gap may have to wait for one below this slice, so it is left to the full scan.
      if (!gaps_.contains(ref.id) && admit(ref)) found = true;
    }
    const bool more = pending.size() == limit_;
    audit_from_ = more ? pending.back().id : every_id.first;
    next_audit_ = now + (found && more ? poll_interval_ : audit_interval);
  }

  bool admit(RowRef ref) {
    const bool is_new = known_.insert(ref.id);
    if (is_new) unread_.push(ref);
    return is_new;
  }

  void ease(Time now) {
    next_poll_ = now + wait_;
    wait_ = std::min<Duration>(std::max<Duration>(2 * wait_, std::chrono::milliseconds{1}), poll_interval_);
  }

  Duration poll_interval_;
  Gaps gaps_;
  IdSet known_;  ///< Found and not finished.
  RefQueue unread_;
  std::optional<Anchor> anchor_;

  bool woken_ = false;
  Duration wait_{};
  Time next_poll_ = at_once;
  Time next_full_ = at_once;
  Time next_audit_ = never;
  RowId audit_from_ = every_id.first;

  Kind kind_ = Kind::full;
  Time asked_at_;
  std::size_t limit_ = 0;
  std::size_t known_in_gaps_ = 0;
};

}  // namespace outbox::detail
