#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/routing.hpp"
#include "outbox/core/store.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/database_clock.hpp"
#include "outbox/schedule/lease.hpp"
#include "outbox/schedule/ledger.hpp"
#include "outbox/schedule/route.hpp"
#include "outbox/schedule/scanner.hpp"
#include "outbox/schedule/timetable.hpp"

namespace outbox::detail {

using ReadRequest = std::variant<ScanRequest, FetchRequest>;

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
        pick_route_{std::move(pick_route)},
        lease_{options.lease},
        scanner_{options.poll_interval, sizes, receipts_},
        sweeper_{options.retention},
        ledger_{sizes.mark_rows} {
    for (std::uint32_t i = 0; i < routes.size(); ++i) {
      SendLimits limits = routes[i];
      // Routes that hang must leave some of `max_unsettled` to the others.
      limits.in_flight = std::clamp<std::size_t>(options.max_unsettled / routes.size(), 1, limits.in_flight);
      routes_.emplace_back(i, limits, options, ledger_, seed + i);
      sources_.insert(sources_.end(), {{Source::backlog, i}, {Source::waiting_keys, i}});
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

  [[nodiscard]] Time read_due(Time now) const {
    Time due = never;
    if (!working(now)) return due;
    for (const Source& source : sources_) due = std::min(due, source_due(source));
    return due;
  }

  /// The sources take turns, so that neither a backlog nor a storm of retries starves the other.
  ReadRequest next_read(Time now) {
    do {
      turn_ = (turn_ + 1) % sources_.size();
    } while (source_due(source()) > now);
    reading_ = true;
    read_at_ = now;
    if (source().kind == Source::scan || source().kind == Source::glance) {
      ScanRequest request = source().kind == Source::scan ? scanner_.request(room_for_content(), now) : ScanRequest{};
      request.ask_next_due = timetable_.begin_look(now);
      return request;
    }

    BatchBudget budget{options_->max_batch_messages, options_->max_batch_bytes};
    asked_.clear();
    Route& route = routes_[source().route];
    if (source().kind == Source::waiting_keys) {
      reloads_ = route.keys().take_reloads(budget, asked_, now);
    } else {
      RefQueue& queue = source().kind == Source::unread ? scanner_.unread() : route.backlog();
      queue.pop(queue.select(budget, asked_, queue.size()));
    }
    // Within one read, id order keeps every order that is promised.
    if (!std::ranges::is_sorted(asked_)) std::ranges::sort(asked_);
    FetchRequest request{scanner_.anchor(), asked_, {}};
    for (Route& each : routes_) request.spare.splice(request.spare.end(), each.keys().spare_rows());
    return request;
  }

  void read_done(ScanResult result, Time now) {
    timetable_.looked(result.next_due_in, now);
    if (!end_read(result.anchor_intact)) return;
    database_clock_.read(result.now, read_at_, now);
    if (source().kind == Source::scan) {
      const std::vector<RowRef> read_again = scanner_.accept(result, now);
      // Rows that are on their way are about to leave the index anyway.
      const std::size_t moving = acknowledged() + 3 * options_->max_batch_messages;
      if (read_again.size() > moving) ledger_.shelve(read_again, scanner_.anchor());
      scanner_.take_as_read(result.content);
      date(result.content);
      distribute(result.content, now);
    }
    paused_ = result.paused;
    if (std::exchange(commands_, result.commands).value_or(result.commands) == result.commands) return;
    scanner_.hurry_audit();
    for (Route& route : routes_) route.recheck();
    // The operator may have settled our receipts, and replayed their rows.
    if (owes_marks()) start_over();
  }

  void read_done(FetchResult result, Time now) {
    if (!end_read(result.anchor_intact)) return;
    date(result.rows);
    auto row = result.rows.begin();
    for (const RowId id : asked_) {
      if (row != result.rows.end() && row->delivery.id == id) {
        ++row;
      } else {
        scanner_.forget(id);
      }
    }
    if (source().kind == Source::unread) return distribute(result.rows, now);
    KeyQueues& keys = routes_[source().route].keys();
    if (source().kind == Source::backlog) {
      while (!result.rows.empty()) keys.admit(result.rows, now);
    } else {
      keys.reloaded(reloads_, result.rows, now);
    }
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

  [[nodiscard]] bool paused() const { return paused_; }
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

  /// Whether `max_waiting_bytes` is used up.
  [[nodiscard]] bool full() const {
    std::size_t bytes = scanner_.known() * 2 * sizeof(RowRef);
    for (const Route& route : routes_) bytes += route.keys().overhead_bytes() + route.endpoints().overhead_bytes();
    return bytes >= options_->max_waiting_bytes;
  }

 private:
  /// Where the ids for a read come from.
  struct Source {
    enum Kind { scan, glance, unread, backlog, waiting_keys };
    Kind kind;
    std::size_t route = 0;
  };
  [[nodiscard]] const Source& source() const { return sources_[turn_]; }

  [[nodiscard]] bool scans_paused() const { return scanner_.unread().size() >= options_->max_batch_messages || full(); }

  [[nodiscard]] Time source_due(const Source& source) const {
    const RefQueue& unread = scanner_.unread();
    const Route& route = routes_[source.route];
    if (source.kind == Source::glance) return paused_ || scans_paused() ? timetable_.glance_due() : never;
    if (paused_) return never;
    switch (source.kind) {
      case Source::scan:
        return scans_paused() ? never : scanner_.due();
      case Source::unread:
        return !unread.empty() && std::ranges::any_of(routes_, &Route::takes_new_rows) ? at_once : never;
      case Source::backlog:
        return !route.backlog().empty() && route.keys().has_room() ? at_once : never;
      default:
        // Retries must leave most of `max_unsettled` to healthy messages.
        return ledger_.refusals() > 2 * Ledger::max_refused_rows ? never : route.keys().reload_due();
    }
  }

  [[nodiscard]] std::size_t room_for_content() const {
    if (std::ranges::none_of(routes_, &Route::takes_new_rows)) return 0;
    return std::min(options_->max_batch_messages, options_->max_batch_bytes / ScanRequest::max_content_bytes);
  }

  void date(RowList& rows) const {
    for (Row& row : rows) row.created = std::min(read_at_, database_clock_.to_ours(row.created_at));
  }

  void distribute(RowList& rows, Time now) {
    std::vector<bool> welcome;
    welcome.reserve(routes_.size());
    for (const Route& route : routes_) welcome.push_back(route.takes_new_rows());
    while (!rows.empty()) {
      const Row& row = rows.front();
      const std::size_t route = pick_route_(row.delivery);
      if (welcome[route]) {
        routes_[route].keys().admit(rows, now);
      } else {
        routes_[route].backlog().push({row.delivery.id, row.bytes});
        rows.pop_front();
      }
    }
  }

  [[nodiscard]] bool working(Time now) const { return lease_.held(now) && !stopping_ && !starting_over_; }

  [[nodiscard]] bool sending(Time now) const { return working(now) && !paused_; }

  [[nodiscard]] std::size_t send_allowance() const {
    return options_->max_unsettled - std::min(options_->max_unsettled, ledger_.size() + in_flight());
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
  PickRoute pick_route_;
  Lease lease_;
  Receipts receipts_;
  Scanner scanner_;
  Timetable timetable_;
  Sweeper sweeper_;
  Ledger ledger_;
  std::deque<Route> routes_;
  bool stopping_ = false;
  bool starting_over_ = false;
  bool paused_ = false;
  std::optional<std::int64_t> commands_;

  bool reading_ = false;
  Time read_at_;
  DatabaseClock database_clock_;
  std::vector<Source> sources_{{Source::scan}, {Source::unread}, {Source::glance}};
  std::size_t turn_ = 0;
  std::vector<RowId> asked_;
  std::vector<KeyQueues::Reload> reloads_;
};

}  // namespace outbox::detail
