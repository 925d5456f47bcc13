#pragma once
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
#include <utility>

#include "outbox/core/backoff.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/store.hpp"
#include "outbox/core/time.hpp"
#include "outbox/relay/reporter.hpp"

namespace outbox::detail {

/// The first five have a database connection each, so a slow mark delays neither a read nor the lease.
/// Then comes one role for each worker of each route, and last, if the store follows its log, one for that.
enum Role : std::size_t { lease_role, read_role, mark_role, move_role, sweep_role, first_send_role };

/// The relay's database connections, each made when needed and retried with backoff.
class Links {
 public:
  Links(Store store, Backoff reconnect, std::function<Time()> clock, Reporter& reporter, std::uint32_t seed)
      : store_{std::move(store)},
        reconnect_{reconnect},
        clock_{std::move(clock)},
        reporter_{&reporter},
        random_{seed} {}

  void start(std::stop_token stop) { stop_ = std::move(stop); }

  /// Runs `call` on the role's connection, with the mutex let go, and says whether it succeeded.
  template <class Call>
  bool use(Role role, std::unique_lock<std::mutex>& lock, Call call) {
    Link& link = links_[role];
    const bool idle = link.session && clock_() - link.used_at >= std::chrono::milliseconds{500};
    const bool stale = std::exchange(link.stale, false);
    std::optional<Error> error;
    lock.unlock();
    try {
      if (stale) link.session.reset();
      if (!link.session) {
        link.session = store_.backend().connect(stop_);
        // Nothing else happens without the lease, so this one check guards all.
        if (role == lease_role) link.session->verify();
      }
      call(*link.session);
    } catch (...) {
      error = as_error(std::current_exception());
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

  [[nodiscard]] Time retry_at(Role role) const { return links_[role].retry_at; }
  void retry_now() {
    for (Link& link : links_) link.retry_at = at_once;
  }

  [[nodiscard]] bool connected(Role role) const { return links_[role].session && !links_[role].stale; }
  void disconnect(Role role) { links_[role].session.reset(); }

  [[nodiscard]] std::optional<Error> error() const {
    for (const Link& link : links_) {
      if (link.error) return link.error;
    }
    return std::nullopt;
  }
  void forget_error(Role role) { links_[role].error.reset(); }

 private:
  struct Link {
    std::unique_ptr<StoreSession> session;
    std::optional<Error> error;
    bool stale = false;
    int failures = 0;
    Time used_at;
    Time retry_at = at_once;
  };

  void succeeded(Link& link) {
    link.used_at = clock_();
    link.failures = 0;
    link.error.reset();
    if (!error()) reporter_->database_works();
  }

  void failed(Link& link, const Error& error) {
    if (stop_.stop_requested()) return;
    const Time now = clock_();
    // After a failover, the others are connected to the old primary too, where an administrator could still write.
    for (Link& other : links_) other.stale = other.stale || error.kind() == ErrorKind::read_only;
    link.error = error;
    link.retry_at = now + reconnect_.delay(++link.failures, std::uniform_real_distribution<>{}(random_));
    reporter_->database_failed(error, now);
  }

  Store store_;
  Backoff reconnect_;
  std::function<Time()> clock_;
  Reporter* reporter_;
  std::minstd_rand random_;
  std::stop_token stop_;
  std::array<Link, first_send_role> links_;
};

}  // namespace outbox::detail
