#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/latency.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/key.hpp"
#include "outbox/schedule/ref_queue.hpp"

namespace outbox::detail {

/// Outcomes that the table does not show yet. They leave only when a mark has succeeded, so a failing
/// mark is retried and the send is not.
class Ledger {
 public:
  /// A full row image puts each marked payload into the binlog twice.
  static constexpr std::size_t max_published_bytes = std::size_t{8} << 20U;
  static constexpr std::size_t max_refused_rows = 250;
  /// Each mark is a commit that competes with the service's own, so a trickle is gathered first.
  static constexpr std::chrono::milliseconds linger{20};
  static constexpr std::chrono::milliseconds rush_linger{100};
  /// A backlog that fills a mark in this time is recorded in receipts.
  static constexpr std::chrono::milliseconds backlog_linger{250};

  /// A refusal, with the key that stays lent out until the table shows it.
  struct Refused {
    Anchor row;
    int attempts;
    std::string error;
    std::optional<Time> retry_at;
    std::size_t route;
    Key* key;
  };

  explicit Ledger(std::size_t max_published_rows) : max_published_rows_{max_published_rows} {}

  /// Follows some calls of `acknowledge`.
  void mark_by(Time time) { mark_by_ = std::min(mark_by_, time); }

  void acknowledge(const Row& row, Time now) {
    const Delivery& message = row.delivery;
    latency_.add(now - row.created);
    if (published_.empty() || published_.back().closed) published_.emplace_back();
    Published& group = published_.back();
    if (group.ids.empty() || message.id > group.anchor.id) {
      group.anchor.id = message.id;
      group.anchor.message_id = message.message_id;
      group.anchor.created_at = row.created_at;
    }
    group.ids.push_back(message.id);
    group.bytes += row.bytes;
    group.closed = full(group);
    // It is due at once. Its deadline, left to the next, would cut that short of a receipt.
    if (group.closed && refused_.empty()) mark_by_ = never;
    // Until it is marked, a row that was refused shows its key as blocked.
    group.needs_mark = group.needs_mark || message.attempts > 0;
    ++acknowledged_;
  }

  void refuse(Refused refused, Time now) {
    refused_.push_back(std::move(refused));
    mark_by(now + linger);
  }

  /// Notes a mark's worth of rows to shelve, unless some are noted already. It only makes polls cheaper, so
  /// it goes when nothing else is due, and is not retried.
  void shelve(std::span<const RowRef> rows, Anchor anchor) {
    if (!shelving_.shelved.empty()) return;
    shelving_.anchor = std::move(anchor);
    BatchBudget budget{max_published_rows_, max_published_bytes};
    for (const RowRef& row : rows) {
      if (!budget.spend(row.bytes)) break;
      shelving_.shelved.push_back(row.id);
    }
  }
  void cancel_shelving() { shelving_ = {}; }

  /// Forgets the outcomes, but not how long they took.
  void clear() {
    Ledger empty{max_published_rows_};
    empty.latency_ = latency_;
    *this = std::move(empty);
  }

  [[nodiscard]] const LatencyHistogram& latency() const { return latency_; }
  [[nodiscard]] std::size_t size() const { return acknowledged_ + refused_.size(); }
  [[nodiscard]] std::size_t acknowledged() const { return acknowledged_; }
  [[nodiscard]] std::size_t refusals() const { return refused_.size(); }

  [[nodiscard]] Time due() const { return shelving_.shelved.empty() ? outcomes_due() : at_once; }

  /// The oldest outcomes. They stay here until `settle`.
  Marks next(Time now) {
    if (outcomes_due() > now && !shelving_.shelved.empty()) return std::exchange(shelving_, {});
    // One kind at a time, so that deleting a refused row, which may be the anchor, voids no acknowledgement.
    refusals_turn_ = published_.empty() || (!refused_.empty() && !refusals_turn_);
    Marks marks = refusals_turn_ ? oldest_refusals(now) : oldest_acknowledgements();
    // What arrives while these are written starts its own wait. What is left over is late already.
    if (marks.published.size() + marks.refused.size() == size()) mark_by_ = never;
    return marks;
  }

  /// Makes what is here due at once.
  void hurry() {
    if (size() > 0) mark_by_ = at_once;
  }

  /// A receipt is not tried twice, so that rows are marked even where receipts cannot be written.
  void failed(const Marks& marks) {
    if (marks.by_receipt) published_.front().needs_mark = true;
    hurry();
  }

  /// `marks` came from the last `next` and were written. Returns their refusals, in order.
  std::vector<Refused> settle(const Marks& marks) {
    if (!marks.published.empty()) published_.pop_front();
    acknowledged_ -= marks.published.size();
    std::vector<Refused> settled;
    for (; settled.size() < marks.refused.size(); refused_.pop_front()) settled.push_back(std::move(refused_.front()));
    return settled;
  }

 private:
  /// Acknowledged ids for one mark. The anchor is the highest of them, which no purge takes while it is pending.
  struct Published {
    Anchor anchor;
    std::vector<RowId> ids;
    std::size_t bytes = 0;
    bool closed = false;
    bool needs_mark = false;
  };

  [[nodiscard]] bool full(const Published& group) const {
    return group.ids.size() >= max_published_rows_ || group.bytes >= max_published_bytes;
  }

  Marks oldest_acknowledgements() {
    Published& group = published_.front();
    group.closed = true;
    return {group.anchor, group.ids, {}, {}, every_id.first, full(group) && !group.needs_mark};
  }

  [[nodiscard]] Marks oldest_refusals(Time now) const {
    Marks marks;
    for (std::size_t i = 0; i < std::min(refused_.size(), max_refused_rows); ++i) {
      const Refused& refused = refused_[i];
      if (i == 0 || refused.row.id > marks.anchor.id) marks.anchor = refused.row;
      Refusal& refusal = marks.refused.emplace_back(Refusal{refused.row.id, refused.attempts, refused.error, {}});
      if (refused.retry_at) {
        refusal.retry_in = std::chrono::floor<std::chrono::microseconds>(std::max(*refused.retry_at, now) - now);
      }
    }
    return marks;
  }

  [[nodiscard]] Time outcomes_due() const {
    const bool full = (!published_.empty() && published_.front().closed) || refused_.size() >= max_refused_rows;
    return full ? at_once : mark_by_;
  }

  std::size_t max_published_rows_;
  LatencyHistogram latency_;
  Marks shelving_;
  std::deque<Published> published_;
  std::deque<Refused> refused_;
  std::size_t acknowledged_ = 0;
  bool refusals_turn_ = true;
  Time mark_by_ = never;
};

}  // namespace outbox::detail
