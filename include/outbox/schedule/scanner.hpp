#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "outbox/core/store_backend.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/gaps.hpp"
#include "outbox/schedule/pacer.hpp"
#include "outbox/schedule/poll_timer.hpp"
#include "outbox/schedule/receipts.hpp"
#include "outbox/schedule/ref_queue.hpp"
#include "outbox/schedule/sizes.hpp"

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
  static constexpr std::chrono::seconds audit_interval{1};
  static constexpr std::chrono::milliseconds shortest_rest{25};

  Scanner(Duration poll_interval, const Sizes& sizes, Receipts& receipts)
      : poll_interval_{poll_interval}, sizes_{sizes}, receipts_{&receipts}, gaps_{sizes.gaps}, timer_{poll_interval} {}

  [[nodiscard]] Time due() const { return std::max(rest_until_, std::min(timer_.due(), next_audit_)); }
  [[nodiscard]] PollTimer& timer() { return timer_; }
  [[nodiscard]] const PollTimer& timer() const { return timer_; }

  /// Forgets the table.
  void start_over() {
    const bool followed = timer_.followed();
    *this = Scanner{poll_interval_, sizes_, *receipts_};
    receipts_->doubt();
    timer_.follow_log(followed);
  }

  /// A poll or, now and then, an audit: the next slice of a walk through all pending rows, for any that
  /// somebody made pending again. Those have waived their order.
  /// A poll brings up to `room` rows with their content if it expects few and small ones.
  ScanRequest request(std::size_t room, Time now) {
    ScanRequest request;
    request.anchor = anchor_;
    asked_at_ = now;
    auditing_ = now >= next_audit_;
    // In the snapshot of the first anchor, which vouches for them from then on. A relay that we replaced may add more.
    request.ask_receipts = !anchor_ || (auditing_ && receipts_->settle_due() == never);
    if (auditing_) {
      request.ranges = {{audit_from_, every_id.last}};
      request.limit = sizes_.audit_rows;
      return request;
    }
    timer_.polling();
    request.ranges = gaps_.ranges();
    request.left_out = receipts_->ids().within(request.ranges);
    passed_over_ = request.left_out.size();
    // Rows that we know must not use up the limit, or the poll would never get past them. A poll that has far to go
    // takes more, so that a backlog needs few of those.
    const IdSet known = known_.within(request.ranges);
    limit_ =
        known.size() + sizes_.poll_rows + std::min(2 * passed_over_ + 5 * wasted_microseconds_, 25 * sizes_.poll_rows);
    if (reached_end_) request.rows = ScanRequest::Rows::unshelved;
    const bool few = trickle_ && !behind() && known.size() + passed_over_ <= sizes_.trickle_rows;
    if (reached_end_ && anchor_ && few && room >= sizes_.trickle_rows) {
      request.rows = ScanRequest::Rows::unshelved_with_content;
      // One that is marked before the answer comes would look new, and no fetch would tell us otherwise.
      request.left_out.insert(known);
      limit_ = sizes_.trickle_rows;
    }
    request.limit = limit_;
    return request;
  }

  /// Takes a trusted answer to the last request. Returns the known rows that every poll would read again.
  std::vector<RowRef> accept(const ScanResult& result, Time now) {
    anchor_ = result.newest;
    for (const Receipt& receipt : result.receipts) {
      receipts_->found(receipt, now);
      gaps_.fill(ids_in(receipt));
    }
    if (!auditing_) return accept_poll(result.pending, now);
    accept_audit(result.pending, now);
    return {};
  }

  /// Keeps, of the content that came with a poll, that which is next to be read, and counts it as read.
  void take_as_read(RowList& content) {
    for (auto row = content.begin(); row != content.end();) {
      const bool is_next = !unread_.empty() && unread_.front(1)[0].id == row->delivery.id;
      if (is_next) unread_.pop(1);
      row = is_next ? std::next(row) : content.erase(row);
    }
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
  [[nodiscard]] bool behind() const { return cut_short_ || !unread_.empty(); }
  [[nodiscard]] bool rush() const { return pacer_.rush(); }
  [[nodiscard]] bool crowded() const { return passed_over_ > sizes_.passed_over_rows; }
  [[nodiscard]] std::size_t known() const { return known_.size(); }
  /// Covers every id found so far.
  [[nodiscard]] Anchor anchor() const { return anchor_.value_or(Anchor{}); }

 private:
  std::vector<RowRef> accept_poll(const std::vector<RowRef>& pending, Time now) {
    std::vector<RowId> found;
    std::vector<RowRef> read_again;
    std::uint32_t largest = 0;
    for (const RowRef& ref : pending) {
      if (admit(ref)) {
        found.push_back(ref.id);
        largest = std::max(largest, ref.bytes);
      } else if (!ref.shelved && known_.contains(ref.id)) {
        read_again.push_back(ref);
      }
    }
    if (!found.empty()) trickle_ = found.size() < sizes_.trickle_rows && largest <= ScanRequest::max_content_bytes;
    // The largest id stays a gap so that there is always a range to scan.
    if (!found.empty() && found.back() == every_id.last) found.pop_back();
    gaps_.fill(found);
    cut_short_ = pending.size() >= limit_;
    wasted_microseconds_ = wasted_on(pending.size(), now);
    reached_end_ = reached_end_ || !cut_short_;

    timer_.polled(!found.empty(), cut_short_, now);
    if (!cut_short_) {
      pacer_.polled(found.size(), asked_at_, now);
      // Long polls leave half of the time to the marks that will shorten them.
      rest_until_ = now + (passed_over_ > sizes_.poll_rows ? now - asked_at_ : std::min(pacer_.rest(), poll_interval_));
    }
    if (reached_end_ && next_audit_ == never) next_audit_ = now + audit_interval;
    return read_again;
  }

  void accept_audit(const std::vector<RowRef>& pending, Time now) {
    bool found = false;
    for (const RowRef& ref : pending) {
      // What a poll will find is left to it, since the row may have to wait for one below this slice.
      if ((ref.shelved || !gaps_.contains(ref.id)) && admit(ref)) found = true;
    }
    const bool more = pending.size() == sizes_.audit_rows;
    audit_from_ = more ? pending.back().id : every_id.first;
    // Polls wait for it, so it may waste a two-hundredth of the time.
    const Duration rest =
        std::clamp<Duration>(200 * std::chrono::microseconds{wasted_on(pending.size(), now)},
                             more || !timer_.followed() ? audit_interval : 5 * audit_interval, 30 * audit_interval);
    hurried_ = hurried_ && more;
    next_audit_ = now + (hurried_ || (found && more) ? std::min<Duration>(poll_interval_, shortest_rest) : rest);
  }

  /// What the last scan took beyond a generous 3 microseconds a row. While somebody holds an old snapshot, the index
  /// keeps an entry for each row that has been marked since, and a scan has to pass over those.
  [[nodiscard]] std::size_t wasted_on(std::size_t rows, Time now) const {
    const auto took = static_cast<std::size_t>((now - asked_at_) / std::chrono::microseconds{1});
    return took - std::min(took, 3 * rows);
  }

  bool admit(RowRef ref) {
    const bool is_new = !receipts_->ids().contains(ref.id) && known_.insert(ref.id);
    if (is_new) unread_.push(ref);
    return is_new;
  }

  Duration poll_interval_;
  Sizes sizes_;
  Receipts* receipts_;
  Gaps gaps_;
  IdSet known_;  ///< Found, and neither finished nor in a receipt.
  RefQueue unread_;
  std::optional<Anchor> anchor_;
  bool reached_end_ = false;
  bool cut_short_ = false;
  bool trickle_ = true;
  std::size_t passed_over_ = 0;
  std::size_t wasted_microseconds_ = 0;

  PollTimer timer_;
  Pacer pacer_;
  Time asked_at_;
  Time rest_until_ = at_once;
  Time next_audit_ = never;
  RowId audit_from_ = every_id.first;
  bool hurried_ = false;
  bool auditing_ = false;
  std::size_t limit_ = 0;
};

}  // namespace outbox::detail
