#pragma once
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/publisher.hpp"
#include "outbox/core/store.hpp"
#include "outbox/core/uuid.hpp"
#include "outbox/relay/reporter.hpp"
#include "outbox/relay/stats.hpp"
#include "outbox/schedule/scheduler.hpp"

namespace outbox::detail {

struct Routing {
  struct Target {
    std::string name;
    AnyPublisher publisher;
  };
  std::vector<Target> targets;
  PickRoute pick;
};

inline Routing single_route(AnyPublisher publisher) {
  Routing routing{{}, [](const Delivery&) { return std::size_t{0}; }};
  routing.targets.push_back({"default", std::move(publisher)});
  return routing;
}

/// Does the I/O that the scheduler asks for, one turn of one role at a time. It has no threads: `Runner`
/// gives each role one, and a test may take the turns itself. Callers hold one mutex around every call,
/// which a turn lets go of while it waits.
class Engine {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// The first three have a connection each, so a slow mark delays neither a read nor the lease.
  /// Then comes one role for each route.
  enum Role : std::size_t { lease_role, read_role, mark_role, first_send_role };

  struct Interrupts {
    std::stop_token database;
    std::stop_token sends;
  };

  Engine(Store store, Routing routing, RelayOptions options, std::function<Time()> clock, std::uint32_t seed)
      : store_{std::move(store)},
        targets_{std::move(routing.targets)},
        options_{validated(std::move(options))},
        clock_{std::move(clock)},
        random_{seed},
        scheduler_{options_, targets_.size(), std::move(routing.pick), seed} {}

  [[nodiscard]] std::size_t roles() const { return first_send_role + targets_.size(); }
  [[nodiscard]] const RelayOptions& options() const { return options_; }
  [[nodiscard]] const Scheduler& scheduler() const { return scheduler_; }

  void start(Interrupts interrupts) {
    interrupts_ = std::move(interrupts);
    name_ = unique_name();
    scheduler_.resume();
  }

  void wake() { scheduler_.wake(); }
  void hurry_marks() { scheduler_.hurry_marks(); }

  /// Go on taking turns until `stopped`.
  void stop() {
    scheduler_.stop();
    for (Link& link : links_) link.retry_at = at_once;
  }
  [[nodiscard]] bool stopped() const { return scheduler_.settled() && !scheduler_.lease().claimed() && !claiming_; }

  /// No more turns will be taken, `stopped` or not.
  void halt() {
    scheduler_.lease_released();
    if (scheduler_.acknowledged() == 0) return;
    reporter_.say(LogLevel::warning, "stopped before " + std::to_string(scheduler_.acknowledged()) +
                                         " delivered messages could be marked; the next relay will send them again");
  }

  /// After a turn has thrown, and with none under way: goes on as if after a crash.
  void recover(const std::exception_ptr& cause) {
    scheduler_.reset();
    claiming_ = false;
    reporter_.say(LogLevel::error, "the relay starts over, and may repeat messages, after: " + describe(cause));
  }

  /// A session belongs to the thread that used it, so each role closes its own.
  void disconnect(std::size_t role) {
    if (role < first_send_role) links_[role].session.reset();
  }

  [[nodiscard]] Time due(std::size_t role, Time now) const {
    switch (role) {
      case lease_role:
        return std::max(scheduler_.lease_due(), links_[role].retry_at);
      case read_role:
        return std::max(scheduler_.read_due(now), links_[role].retry_at);
      case mark_role:
        return std::max(scheduler_.mark_due(), links_[role].retry_at);
      default:
        return scheduler_.send_due(role - first_send_role, now);
    }
  }

  /// `role` must be due at `now`.
  void turn(std::size_t role, Time now, Lock& lock) {
    switch (role) {
      case lease_role:
        return scheduler_.wants_release() ? release_lease(lock) : claim_lease(now, lock);
      case read_role:
        return read(now, lock);
      case mark_role:
        return mark(now, lock);
      default:
        return send(role - first_send_role, now, lock);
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
    stats.lease_holder = lease_holder_;
    stats.database_error = database_error();
    stats.pending = scheduler_.known() - scheduler_.acknowledged();
    stats.unsettled = scheduler_.unsettled();
    for (const Route& route : scheduler_.routes()) {
      stats.delivered += route.totals().delivered;
      stats.refused += route.totals().refused;
      stats.dead += route.totals().dead;
      stats.waiting_keys += route.keys().waiting_keys();
      stats.buffered_bytes += route.keys().loaded_bytes();
      RouteStats entry{targets_[stats.routes.size()].name, {}, route.outage().reason()};
      if (const auto since = route.outage().since()) {
        entry.unavailable_for = std::chrono::floor<std::chrono::milliseconds>(now - *since);
      }
      stats.routes.push_back(std::move(entry));
    }
    return stats;
  }

 private:
  struct Link {
    std::unique_ptr<StoreSession> session;
    std::optional<Error> error;
    int failures = 0;
    Time used_at;
    Time retry_at = at_once;
  };

  static std::string unique_name() {
    std::array<char, 128> host{};
    gethostname(host.data(), host.size() - 1);
    return printable(host.data(), 128) + ":" + std::to_string(getpid()) + ":" + new_uuid().substr(24);
  }

  void claim_lease(Time asked_at, Lock& lock) {
    std::string holder = name_;
    Lease::Answer answer = Lease::Answer::renewed;
    claiming_ = true;
    const bool answered = use(lease_role, lock, [&, renew = scheduler_.lease().claimed()](StoreSession& db) {
      if (renew && db.renew_lease(name_, options_.lease)) return;
      answer = Lease::Answer::denied;
      holder = db.claim_lease(name_, options_.lease);
      if (holder == name_) answer = Lease::Answer::acquired;
    });
    claiming_ = false;
    if (!answered) {
      // The claim may have landed. Renewing it would hide that another relay has worked in between.
      if (answer == Lease::Answer::denied) scheduler_.lease_released();
      return;
    }
    scheduler_.lease_answered(answer, asked_at);
    const bool granted = answer != Lease::Answer::denied;
    // A standby does not read, so no success would ever clear the error.
    if (!granted) links_[read_role].error.reset();
    if (std::exchange(lease_holder_, holder) == holder) return;
    reporter_.say(LogLevel::info,
                  granted ? "holding the lease as " + name_ : "standing by; the lease is with " + holder);
  }

  void release_lease(Lock& lock) {
    const bool had_session = links_[lease_role].session != nullptr;
    // With the database down, the lease runs out by itself. That is no reason to hold up the stop.
    if (use(lease_role, lock, [&](StoreSession& db) { db.release_lease(name_); }) || !had_session) {
      scheduler_.lease_released();
      lease_holder_.clear();
    }
  }

  void read(Time now, Lock& lock) {
    std::visit([&](const auto& request) { read(request, lock); }, scheduler_.next_read(now));
    if (scheduler_.full()) reporter_.waiting_memory_full(now);
  }

  void read(const ScanRequest& request, Lock& lock) {
    ScanResult result;
    bool replaced = false;
    const bool trusted = use(read_role, lock, [&](StoreSession& db) {
      result = db.scan(request);
      // The new holder may have shelved rows that this scan therefore lacks.
      replaced = result.lease_holder != name_;
      if (!replaced) return;
      throw Error{ErrorKind::database,
                  "a read shows that this relay has lost the lease. If that recurs, reads are reaching a replica"};
    });
    if (trusted) return scheduler_.read_done(result, clock_());
    if (replaced) scheduler_.lease_doubted();
    scheduler_.read_failed();
  }

  void read(const FetchRequest& request, Lock& lock) {
    FetchResult result;
    if (!use(read_role, lock, [&](StoreSession& db) { result = db.fetch(request); })) return scheduler_.read_failed();
    scheduler_.read_done(std::move(result), clock_());
  }

  void mark(Time now, Lock& lock) {
    const Marks marks = scheduler_.next_marks(now);
    if (use(mark_role, lock, [&](StoreSession& db) { db.mark(marks); })) {
      scheduler_.mark_done(marks, clock_());
    } else {
      scheduler_.hurry_marks();
    }
  }

  void send(std::size_t route, Time now, Lock& lock) {
    auto& [name, publisher] = targets_[route];
    Batch batch = scheduler_.next_send(route, publisher.max_batch_messages(), now);
    std::vector<Outcome> outcomes;
    if (!batch.messages.empty()) {
      lock.unlock();
      outcomes = publisher.publish_batch(batch.messages, interrupts_.sends);
      lock.lock();
    }
    now = clock_();
    for (const Notice& notice : scheduler_.send_done(route, batch, outcomes, now)) {
      if (!interrupts_.sends.stop_requested()) reporter_.notice(name, notice, now);
    }
  }

  /// Runs `call` on the role's connection, with the mutex let go, and says whether it succeeded.
  template <class Call>
  bool use(Role role, Lock& lock, Call call) {
    Link& link = links_[role];
    const bool idle = link.session && clock_() - link.used_at >= std::chrono::milliseconds{500};
    std::optional<Error> error;
    lock.unlock();
    try {
      if (!link.session) {
        link.session = store_.backend().connect(interrupts_.database);
        // Nothing else happens without the lease, so this one check guards all.
        if (role == lease_role) link.session->verify();
      }
      call(*link.session);
    } catch (const Error& thrown) {
      error = thrown;
    } catch (...) {
      error = Error{ErrorKind::database, describe(std::current_exception())};
    }
    if (error) link.session.reset();
    lock.lock();

    if (!error) {
      succeeded(link);
    } else if (!idle || error->kind() != ErrorKind::connection_lost) {
      // Servers close idle connections, so losing one of those earns a quiet retry at once.
      failed(link, *error);
    }
    return !error;
  }

  void succeeded(Link& link) {
    link.used_at = clock_();
    link.failures = 0;
    link.error.reset();
    if (!database_error()) reporter_.database_works();
  }

  void failed(Link& link, const Error& error) {
    if (interrupts_.database.stop_requested()) return;
    const Time now = clock_();
    link.error = error;
    link.retry_at = now + options_.reconnect.delay(++link.failures, std::uniform_real_distribution<>{}(random_));
    reporter_.database_failed(error, now);
  }

  [[nodiscard]] std::optional<Error> database_error() const {
    for (const Link& link : links_) {
      if (link.error) return link.error;
    }
    return std::nullopt;
  }

  Store store_;
  std::vector<Routing::Target> targets_;
  RelayOptions options_;
  std::function<Time()> clock_;
  std::minstd_rand random_;
  Scheduler scheduler_;
  Reporter reporter_;
  std::array<Link, first_send_role> links_;
  Interrupts interrupts_;
  std::string name_;
  std::string lease_holder_;
  bool claiming_ = false;
  bool logging_ = false;
};

}  // namespace outbox::detail
