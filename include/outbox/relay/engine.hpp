#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/report.hpp"
#include "outbox/core/routing.hpp"
#include "outbox/core/stats.hpp"
#include "outbox/core/store.hpp"
#include "outbox/relay/courier.hpp"
#include "outbox/relay/follower.hpp"
#include "outbox/relay/lease_keeper.hpp"
#include "outbox/relay/links.hpp"
#include "outbox/relay/reporter.hpp"
#include "outbox/relay/route_stats.hpp"
#include "outbox/schedule/scheduler.hpp"

namespace outbox::detail {

/// Does the I/O that the scheduler asks for, one turn of one role at a time. It has no threads: `Runner`
/// gives each role one, and a test may take the turns itself. Callers hold one mutex around every call,
/// which a turn lets go of while it waits.
class Engine {
 public:
  using Lock = std::unique_lock<std::mutex>;

  struct Interrupts {
    std::stop_token database;
    std::stop_token sends;
  };

  Engine(const Store& store, Routing routing, RelayOptions options, std::function<Time()> clock, std::uint32_t seed,
         const Sizes& sizes = {})
      : targets_{std::move(routing.targets)},
        options_{validated(std::move(options))},
        clock_{std::move(clock)},
        scheduler_{options_, limits(), std::move(routing.pick), seed, sizes},
        links_{store, options_.reconnect, clock_, reporter_, seed},
        keeper_{options_.lease, links_, scheduler_, reporter_},
        follower_{store, options_.reconnect, scheduler_, reporter_, seed},
        follows_log_{store.backend().follows_log()} {
    for (std::size_t route = 0; route < targets_.size(); ++route) {
      Sender& sender = *targets_[route].sender;
      const std::size_t workers = sender.limits().style == SendLimits::Style::callable ? options_.workers : 1;
      for (std::size_t i = 0; i < workers; ++i) couriers_.emplace_back(route, sender, scheduler_);
    }
  }

  [[nodiscard]] std::size_t roles() const { return follow_role() + (follows_log_ ? 1 : 0); }
  [[nodiscard]] const RelayOptions& options() const { return options_; }
  [[nodiscard]] const Scheduler& scheduler() const { return scheduler_; }

  void start(const Interrupts& interrupts) {
    links_.start(interrupts.database);
    follower_.start(interrupts.database, interrupts.sends);
    stop_sends_ = interrupts.sends;
    for (Courier& courier : couriers_) courier.start(stop_sends_);
    keeper_.start();
    scheduler_.resume();
  }

  void wake() { scheduler_.wake(); }
  /// Call it after each turn, for the roles that wait inside one of theirs.
  void nudge(Time now) {
    for (Courier& courier : couriers_) courier.nudge(now);
  }
  void hurry_marks() { scheduler_.hurry_marks(); }
  void look_for_scheduled() { scheduler_.timetable().look_again(); }

  /// Go on taking turns until `stopped`.
  void stop() {
    scheduler_.stop();
    links_.retry_now();
  }
  [[nodiscard]] bool stopped() const {
    return scheduler_.settled() && !scheduler_.owes_marks() && !scheduler_.lease().claimed() && !keeper_.claiming();
  }

  /// No more turns will be taken, `stopped` or not.
  void halt() {
    scheduler_.lease_released();
    if (scheduler_.acknowledged() > 0) {
      reporter_.say(LogLevel::warning, "stopped before " + std::to_string(scheduler_.acknowledged()) +
                                           " delivered messages could be marked; the next relay will send them again");
    }
    if (scheduler_.in_flight() > 0) forget_everything();
  }

  /// After a turn has thrown, and with none under way: goes on as if after a crash.
  void recover(const std::exception_ptr& cause) {
    forget_everything();
    keeper_.abandon_claim();
    reporter_.say(LogLevel::error, "the relay starts over, and may repeat messages, after: " + describe(cause));
  }

  /// A session belongs to the thread that used it, so each role closes its own.
  void disconnect(std::size_t role) {
    if (role < first_send_role) links_.disconnect(static_cast<Role>(role));
    if (role == follow_role()) follower_.disconnect();
  }

  [[nodiscard]] Time due(std::size_t role, Time now) const {
    switch (role) {
      case lease_role:
        return std::max(scheduler_.lease_due(), links_.retry_at(lease_role));
      case read_role:
        return std::max(scheduler_.read_due(now), links_.retry_at(read_role));
      case mark_role:
        return std::max(std::min(scheduler_.mark_due(), scheduler_.settle_due(now)), links_.retry_at(mark_role));
      case move_role:
        return std::max(scheduler_.move_due(now), links_.retry_at(move_role));
      case sweep_role:
        return std::max(scheduler_.sweep_due(now), links_.retry_at(sweep_role));
      default:
        return role == follow_role() ? follower_.due(now) : couriers_[role - first_send_role].due(now);
    }
  }

  /// `role` must be due at `now`.
  void turn(std::size_t role, Time now, Lock& lock) {
    switch (role) {
      case lease_role:
        return scheduler_.wants_release() ? keeper_.release(lock) : claim_lease(now, lock);
      case read_role:
        return read(now, lock);
      case mark_role:
        return scheduler_.mark_due() <= now ? mark(now, lock) : settle(lock);
      case move_role:
        return move_scheduled(lock);
      case sweep_role:
        return sweep(now, lock);
      default:
        return role == follow_role() ? follower_.turn(now, lock, clock_)
                                     : send(couriers_[role - first_send_role], now, lock);
    }
  }

  /// Passes on what the turns had to say. The logger may call the relay, so the mutex is let go.
  void log(Lock& lock) {
    while (!logging_) {
      const auto lines = reporter_.take_lines();
      if (lines.empty() || !options_.log) return;
      logging_ = true;
      lock.unlock();
      for (const LogLine& line : lines) {
        try {
          options_.log(line.level, line.text);
        } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report it.
        }
      }
      lock.lock();
      logging_ = false;
    }
  }

  [[nodiscard]] RelayStats stats() const {
    const Time now = clock_();
    RelayStats stats;
    stats.holds_lease = scheduler_.lease().held(now);
    stats.paused = stats.holds_lease && scheduler_.paused();
    stats.lease_holder = keeper_.holder();
    stats.latency = scheduler_.latency();
    stats.database_error = links_.error();
    stats.follows_log = stats.holds_lease && scheduler_.follows_log();
    stats.log_error = follower_.error(now);
    stats.pending = scheduler_.known() - scheduler_.acknowledged();
    stats.unsettled = scheduler_.unsettled();
    stats.in_receipts = scheduler_.in_receipts();
    for (const Route& route : scheduler_.routes()) {
      stats.delivered += route.totals().delivered;
      stats.refused += route.totals().refused;
      stats.dead += route.totals().dead;
      stats.waiting_keys += route.keys().waiting_keys();
      stats.buffered_bytes += route.keys().loaded_bytes();
      stats.routes.push_back(route_stats(targets_[stats.routes.size()].name, route, now));
    }
    return stats;
  }

 private:
  [[nodiscard]] std::size_t follow_role() const { return first_send_role + couriers_.size(); }

  [[nodiscard]] std::vector<SendLimits> limits() const {
    std::vector<SendLimits> all;
    for (const Routing::Target& target : targets_) {
      SendLimits& limits = all.emplace_back(target.sender->limits());
      if (limits.style == SendLimits::Style::callable) limits.in_flight = options_.workers;
    }
    return all;
  }

  std::string report(Time now) {
    Report report = meter_.report(scheduler_.latency(), now);
    report.by = keeper_.name();
    for (std::size_t i = 0; i < targets_.size(); ++i)
      add_route_states(targets_[i].name, scheduler_.routes()[i], now, report.routes);
    return std::move(report).text();
  }

  void forget_everything() {
    for (const Routing::Target& target : targets_) target.sender->abandon();
    scheduler_.reset();
  }

  void claim_lease(Time now, Lock& lock) {
    const bool was_connected = links_.connected(lease_role);
    // A standby makes a report too, so that its first as the holder has something to count from.
    if (keeper_.claim(report(now), now, lock) && !was_connected) follower_.reconnect();
  }

  void read(Time now, Lock& lock) {
    std::visit([&](auto&& request) { read(std::forward<decltype(request)>(request), lock); },
               scheduler_.next_read(now));
    if (scheduler_.full()) reporter_.waiting_memory_full(now);
  }

  void read(const ScanRequest& request, Lock& lock) {
    ScanResult result;
    bool replaced = false;
    const bool trusted = links_.use(read_role, lock, [&](StoreSession& db) {
      result = db.scan(request);
      // The new holder may have shelved rows that this scan therefore lacks.
      replaced = result.lease_holder != keeper_.name();
      if (!replaced || keeper_.releasing()) return;
      throw Error{ErrorKind::database,
                  "a read shows that this relay has lost the lease. If that recurs, reads are reaching a replica"};
    });
    if (replaced && !trusted) scheduler_.lease_doubted();
    if (replaced || !trusted) return scheduler_.read_failed();
    if (result.paused != scheduler_.paused()) reporter_.paused(result.paused);
    scheduler_.read_done(std::move(result), clock_());
  }

  void read(FetchRequest request, Lock& lock) {
    FetchResult result;
    if (!links_.use(read_role, lock, [&](StoreSession& db) { result = db.fetch(std::move(request)); }))
      return scheduler_.read_failed();
    scheduler_.read_done(std::move(result), clock_());
  }

  void mark(Time now, Lock& lock) {
    const Marks marks = scheduler_.next_marks(now);
    if (links_.use(mark_role, lock, [&](StoreSession& db) { db.mark(marks); })) {
      scheduler_.mark_done(marks, clock_());
    } else {
      scheduler_.mark_failed(marks);
    }
  }

  void settle(Lock& lock) {
    const RowId delete_below = scheduler_.delete_below();
    std::optional<Receipt> receipt;
    const bool done = links_.use(mark_role, lock, [&](StoreSession& db) { receipt = db.settle(delete_below); });
    done ? scheduler_.settle_done(receipt) : scheduler_.settle_failed();
  }

  void sweep(Time now, Lock& lock) {
    const Sweep request = scheduler_.next_sweep();
    Swept swept;
    if (links_.use(sweep_role, lock, [&](StoreSession& db) { swept = db.sweep(request); }))
      scheduler_.sweep_done(swept, now, clock_());
  }

  void move_scheduled(Lock& lock) {
    Timetable& timetable = scheduler_.timetable();
    timetable.begin_move();
    Moved moved;
    if (!links_.use(move_role, lock, [&](StoreSession& db) { moved = db.move_due(); })) return timetable.move_failed();
    timetable.moved(moved, clock_());
    if (moved.count > 0) wake();
  }

  void send(Courier& courier, Time now, Lock& lock) {
    courier.turn(now, lock, clock_);
    for (const Notice& notice : scheduler_.take_notices(courier.route())) {
      if (!stop_sends_.stop_requested()) reporter_.notice(targets_[courier.route()].name, notice, clock_());
    }
  }

  std::vector<Routing::Target> targets_;
  RelayOptions options_;
  std::function<Time()> clock_;
  Scheduler scheduler_;
  Reporter reporter_;
  Meter meter_;
  Links links_;
  LeaseKeeper keeper_;
  Follower follower_;
  bool follows_log_;
  std::vector<Courier> couriers_;
  std::stop_token stop_sends_;
  bool logging_ = false;
};

}  // namespace outbox::detail
