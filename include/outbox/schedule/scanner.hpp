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
#include "outbox/schedule/poll_timer.hpp"
#include "outbox/schedule/ref_queue.hpp"

namespace outbox::detail {

/// Finds each pending row once, in an order that is safe to deliver in.
///
/// If A must precede B, then A has the lower id and every snapshot that shows B shows A. A poll covers all
/// the gaps below the last id that it returns, in one snapshot, so it never finds B first.
///
/// Once it has reached the end of the table, a poll leaves out shelved rows. That hides none that we do not
/// know: a relay shelves only rows that it found, and finds rows only in snapshots that show it holding the
/// lease. So what another relay shelves was committed before our lease began, and before our first polls.
class Scanner {
 public:
  static constexpr std::size_t poll_rows = 20'000;
  static constexpr std::size_t audit_rows = 5'000;
  static constexpr std::chrono::seconds audit_interval{1};
  static constexpr std::chrono::milliseconds shortest_rest{25};

  explicit Scanner(Duration poll_interval) : poll_interval_{poll_interval}, timer_{poll_interval} {}

  [[nodiscard]] Time due() const { return std::min(timer_.due(), next_audit_); }
  [[nodiscard]] PollTimer& timer() { return timer_; }
  [[nodiscard]] const PollTimer& timer() const { return timer_; }

  /// Forgets the table.
  void start_over() {
    const bool followed = timer_.followed();
    *this = Scanner{poll_interval_};
    timer_.follow_log(followed);
  }

  /// A poll or, now and then, an audit: the next slice of a walk through all pending rows, for any that
  /// somebody made pending again. Those have waived their order.
  ScanRequest request(Time now) {
    auditing_ = now >= next_audit_;
    if (auditing_) return {anchor_, {{audit_from_, every_id.last}}, audit_rows, ScanRequest::Rows::all};
    timer_.polling();
    // Rows that we know must not use up the limit, or the poll would never get past them.
    limit_ = poll_rows;
    for (const IdRange& range : gaps_.ranges()) limit_ += known_.count_in(range);
    return {anchor_, gaps_.ranges(), limit_, reached_end_ ? ScanRequest::Rows::unshelved : ScanRequest::Rows::all};
  }

  /// Takes a trusted answer to the last request. Returns the known rows that every poll would read again.
  std::vector<RowRef> accept(const ScanResult& result, Time now) {
    anchor_ = result.newest;
    if (!auditing_) return accept_poll(result.pending, now);
    accept_audit(result.pending, now);
    return {};
  }

  /// Somebody says that rows are pending again, so the audit starts anew and does not rest.
  void hurry_audit() {
    audit_from_ = every_id.first;
    hurried_ = true;
    if (next_audit_ != never) next_audit_ = at_once;
    timer_.wake();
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
  std::vector<RowRef> accept_poll(const std::vector<RowRef>& pending, Time now) {
    std::vector<RowId> found;
    std::vector<RowRef> read_again;
    for (const RowRef& ref : pending) {
      if (admit(ref)) {
        found.push_back(ref.id);
      } else if (!ref.shelved) {
        read_again.push_back(ref);
      }
    }
    // The largest id stays a gap so that there is always a range to scan.
    if (!found.empty() && found.back() == every_id.last) found.pop_back();
    gaps_.fill(found);
    reached_end_ = reached_end_ || pending.size() < limit_;

    timer_.polled(!found.empty(), pending.size() >= limit_, now);
    if (reached_end_ && next_audit_ == never) next_audit_ = now + audit_interval;
    return read_again;
  }

  void accept_audit(const std::vector<RowRef>& pending, Time now) {
    bool found = false;
    for (const RowRef& ref : pending) {
      // What a poll will find is left to it, since the row may have to wait for one below this slice.
      if ((ref.shelved || !gaps_.contains(ref.id)) && admit(ref)) found = true;
    }
    const bool more = pending.size() == audit_rows;
    audit_from_ = more ? pending.back().id : every_id.first;
    const Duration rest = more || !timer_.followed() ? audit_interval : 5 * audit_interval;
    hurried_ = hurried_ && more;
    next_audit_ = now + (hurried_ || (found && more) ? std::min<Duration>(poll_interval_, shortest_rest) : rest);
  }

  bool admit(RowRef ref) {
    const bool is_new = known_.insert(ref.id);
    if (is_new) unread_.push(ref);
    return is_new;
  }

  Duration poll_interval_;
  Gaps gaps_;
  IdSet known_;  ///< Found and not finished.
  RefQueue unread_;
  std::optional<Anchor> anchor_;
  bool reached_end_ = false;

  PollTimer timer_;
  Time next_audit_ = never;
  RowId audit_from_ = every_id.first;

  bool hurried_ = false;
  bool auditing_ = false;
  std::size_t limit_ = 0;
};

}  // namespace outbox::detail
