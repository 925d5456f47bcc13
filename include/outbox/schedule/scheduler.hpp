#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/routing.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/intake.hpp"
#include "outbox/schedule/lease.hpp"
#include "outbox/schedule/ledger.hpp"
#include "outbox/schedule/route.hpp"
#include "outbox/schedule/scanner.hpp"
#include "outbox/schedule/timetable.hpp"

namespace outbox::detail {

/// Decides what to read, send and mark, with no I/O, threads or clock of its own.
///
/// Each job has a `*_due` that says when it next wants doing, a `next_*` to call no earlier, and a call
/// that takes the result. One read, one mark and each route's sends may be under way together.
class Scheduler {
 public:
  /// `options` must outlive the scheduler.
  Scheduler(const RelayOptions& options, std::span<const SendLimits> routes, PickRoute pick_route, std::uint32_t seed,
            const Sizes& sizes)
      : options_{&options},
        lease_{options.lease},
        scanner_{options.poll_interval, sizes, receipts_},
        sweeper_{options.retention},
        ledger_{sizes.mark_rows},
        intake_{options, std::move(pick_route), scanner_, timetable_, ledger_} {
    for (std::uint32_t i = 0; i < routes.size(); ++i) {
      SendLimits limits = routes[i];
      // Routes that hang must leave some of `max_unsettled` to the others.
      limits.in_flight = std::clamp<std::size_t>(options.max_unsettled / routes.size(), 1, limits.in_flight);
      intake_.add(routes_.emplace_back(i, limits, options, ledger_, seed + i));
    }
  }
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  void wake() { scanner_.timer().wake(); }
  void log_changed() { scanner_.timer().log_changed(); }
  void follow_log(bool followed) { scanner_.timer().follow_log(followed); }
  [[nodiscard]] bool follows_log() const { return scanner_.timer().followed(); }

  /// Begins nothing new, marks what was sent, and then wants the lease released.
  void stop() {
    stopping_ = true;
    start_over();
  }
  void resume() { stopping_ = false; }
  [[nodiscard]] bool stopping() const { return stopping_; }

  /// Forgets even what was sent and not marked. No job may be under way.
  void reset() {
    ledger_.clear();
    receipts_ = {};
    reading_ = false;
    for (Route& route : routes_) route.clear();
    start_over();
  }

  [[nodiscard]] Time lease_due() const {
    if (!stopping_) return lease_.due();
    if (!lease_.claimed()) return never;
    return settled() ? at_once : lease_.due();
  }
  [[nodiscard]] bool wants_release() const { return stopping_ && settled(); }
  void lease_answered(Lease::Answer answer, Time asked_at) {
    lease_.answered(answer != Lease::Answer::denied, asked_at);
    // Another relay may have worked since we last did.
    if (answer != Lease::Answer::renewed) start_over();
    if (answer == Lease::Answer::acquired) sweeper_.start(asked_at);
  }
  void lease_doubted() { lease_.doubt(); }
  void lease_released() { lease_.released(); }

  [[nodiscard]] Time read_due(Time now) const { return working(now) ? intake_.due() : never; }
  ReadRequest next_read(Time now) {
    reading_ = true;
    return intake_.next(now);
  }
  void read_done(ScanResult result, Time now) {
    timetable_.looked(result.next_due_in, now);
    if (!end_read(result.anchor_intact)) return;
    intake_.take(result, now);
    if (std::exchange(commands_, result.commands).value_or(result.commands) != result.commands) obey_operator();
  }
  void read_done(FetchResult result, Time now) {
    if (end_read(result.anchor_intact)) intake_.take(result, now);
  }
  /// The next connection may reach another server, so no position is worth keeping.
  void read_failed() { end_read(false); }

  [[nodiscard]] Time send_due(std::size_t route, Time now) const {
    return sending(now) ? routes_[route].due(send_allowance()) : never;
  }
  /// A route with endpoints first has the endpoints of these destinations named.
  std::vector<std::string> next_unplaced(std::size_t route, Time now) { return routes_[route].take_unplaced(now); }
  void placed(std::size_t route, std::vector<std::string> endpoints, Time now) {
    routes_[route].place(std::move(endpoints), now);
    start_over_if_settled();
  }
  /// May be empty.
  std::vector<Delivery*> next_send(std::size_t route, Time now) {
    return sending(now) ? routes_[route].next(send_allowance(), now) : std::vector<Delivery*>{};
  }
  void send_done(std::size_t route, std::span<const Answer> answers, Time now) {
    const std::size_t before = acknowledged();
    routes_[route].finish(answers, now);
    const auto linger = scanner_.rush() ? Ledger::rush_linger : Ledger::linger;
    const bool backlog = scanner_.behind() || routes_[route].behind();
    if (acknowledged() > before) ledger_.mark_by(now + (backlog ? Ledger::backlog_linger : linger));
    start_over_if_settled();
  }
  std::vector<Notice> take_notices(std::size_t route) { return routes_[route].take_notices(); }

  [[nodiscard]] Time mark_due() const {
    return ledger_.size() > 0 && (starting_over_ || send_allowance() == 0) ? at_once : ledger_.due();
  }
  Marks next_marks(Time now) {
    Marks marks = ledger_.next(now);
    marks.delete_below = delete_below();
    marks.by_receipt = marks.by_receipt && !receipts_.full(now) && !scanner_.crowded();
    return marks;
  }
  void hurry_marks() {
    ledger_.hurry();
    receipts_.hurry();
  }
  void mark_failed(const Marks& marks) { ledger_.failed(marks); }
  void mark_done(const Marks& marks, Time now) {
    if (marks.by_receipt) receipts_.written(marks.published, now);
    for (const RowId id : marks.published) scanner_.forget(id);
    const auto refusals = ledger_.settle(marks);
    for (std::size_t i = 0; i < refusals.size(); ++i) {
      // Counted from now, the wait ends no sooner than the one in the table.
      refusals[i].key->not_before = now + marks.refused[i].retry_in.value_or(std::chrono::microseconds{0});
      routes_[refusals[i].route].keys().give_back(*refusals[i].key);
    }
    start_over_if_settled();
  }

  /// Marks go first. It needs no lease, so a relay that stops goes on with it after handing that over.
  [[nodiscard]] Time settle_due(Time now) const {
    if (stopping_) return owes_marks() ? at_once : never;
    return lease_.held(now) ? receipts_.settle_due() : never;
  }
  [[nodiscard]] RowId delete_below() const {
    return options_->retention.count() == 0 ? scanner_.anchor().id : every_id.first;
  }
  void settle_done(const std::optional<Receipt>& receipt) { receipts_.settled(receipt); }
  /// The next relay can do it, so it is no reason to hold up a stop.
  void settle_failed() {
    if (stopping_) receipts_ = {};
  }
  [[nodiscard]] bool owes_marks() const { return receipts_.settle_due() != never; }

  [[nodiscard]] Time move_due(Time now) const { return lease_.held(now) && !stopping_ ? timetable_.due() : never; }
  [[nodiscard]] Timetable& timetable() { return timetable_; }

  [[nodiscard]] Time sweep_due(Time now) const { return working(now) ? sweeper_.due() : never; }
  /// Deleting the anchor costs a fresh start, so that waits until there is nothing to forget.
  [[nodiscard]] Sweep next_sweep() const {
    const RowId anchor = scanner_.anchor().id;
    return sweeper_.next((known() == 0 && !owes_marks()) || anchor == every_id.first ? anchor : anchor - 1);
  }
  void sweep_done(const Swept& swept, Time began, Time now) { sweeper_.swept(swept, began, now); }

  [[nodiscard]] bool paused() const { return intake_.paused(); }
  [[nodiscard]] const LatencyHistogram& latency() const { return ledger_.latency(); }
  [[nodiscard]] const Lease& lease() const { return lease_; }
  [[nodiscard]] const std::deque<Route>& routes() const { return routes_; }
  [[nodiscard]] std::size_t known() const { return scanner_.known(); }
  [[nodiscard]] std::size_t in_receipts() const { return receipts_.ids().size(); }
  [[nodiscard]] std::size_t unsettled() const { return ledger_.size(); }
  [[nodiscard]] std::size_t acknowledged() const { return ledger_.acknowledged(); }
  [[nodiscard]] std::size_t in_flight() const {
    std::size_t count = 0;
    for (const Route& route : routes_) count += route.in_flight();
    return count;
  }
  [[nodiscard]] bool settled() const {
    return in_flight() == 0 && ledger_.size() == 0 && std::ranges::none_of(routes_, &Route::placing);
  }
  [[nodiscard]] bool full() const { return intake_.full(); }

 private:
  [[nodiscard]] bool working(Time now) const { return lease_.held(now) && !stopping_ && !starting_over_; }

  [[nodiscard]] bool sending(Time now) const { return working(now) && !paused(); }

  [[nodiscard]] std::size_t send_allowance() const {
    return options_->max_unsettled - std::min(options_->max_unsettled, ledger_.size() + in_flight());
  }

  void obey_operator() {
    scanner_.hurry_audit();
    for (Route& route : routes_) route.recheck();
    // The operator may have settled our receipts, and replayed their rows.
    if (owes_marks()) start_over();
  }

  /// Returns whether the result is of any use.
  bool end_read(bool trusted) {
    reading_ = false;
    if (trusted && !starting_over_) return true;
    start_over();
    return false;
  }

  /// Forgets the table and reads it anew, but only once all that was sent is marked: nothing is repeated.
  void start_over() {
    starting_over_ = true;
    ledger_.cancel_shelving();
    start_over_if_settled();
  }

  void start_over_if_settled() {
    if (!starting_over_ || reading_ || !settled()) return;
    scanner_.start_over();
    for (Route& route : routes_) route.clear();
    starting_over_ = false;
  }

  const RelayOptions* options_;
  Lease lease_;
  Receipts receipts_;
  Scanner scanner_;
  Timetable timetable_;
  Sweeper sweeper_;
  Ledger ledger_;
  std::deque<Route> routes_;
  Intake intake_;
  bool stopping_ = false;
  bool starting_over_ = false;
  bool reading_ = false;
  std::optional<std::int64_t> commands_;
};

}  // namespace outbox::detail
