#pragma once
#include <chrono>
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
#include "outbox/core/store.hpp"
#include "outbox/relay/reporter.hpp"
#include "outbox/schedule/scheduler.hpp"

namespace outbox::detail {

/// Follows the database's log while this relay holds the lease, and tells the scheduler when to read.
class Follower {
 public:
  Follower(Store store, Backoff reconnect, Scheduler& scheduler, Reporter& reporter, std::uint32_t seed)
      : store_{std::move(store)}, reconnect_{reconnect}, scheduler_{&scheduler}, reporter_{&reporter}, random_{seed} {}

  /// A connect is given as long as the other database roles. A wait ends with the sends, or it would use up the
  /// whole stop deadline.
  void start(std::stop_token stop_connect, std::stop_token stop_wait) {
    stop_connect_ = std::move(stop_connect);
    stop_wait_ = std::move(stop_wait);
    scheduler_->follow_log(false);
  }

  [[nodiscard]] Time due(Time now) const {
    if (watch_) return at_once;
    return wanted(now) ? retry_at_ : never;
  }

  void turn(Time now, std::unique_lock<std::mutex>& lock, const std::function<Time()>& clock) {
    const bool stale = std::exchange(stale_, false) && watch_;
    const bool keep = wanted(now) && !stale;
    std::optional<Error> error;
    bool changed = false;
    lock.unlock();
    try {
      if (keep && watch_) changed = watch_->wait(stop_wait_);
      if (keep && !watch_) watch_ = store_.backend().watch(stop_connect_);
    } catch (...) {
      error = as_error(std::current_exception());
    }
    if (error || !keep) disconnect();
    lock.lock();

    scheduler_->follow_log(watch_ != nullptr);
    if (changed) scheduler_->log_changed();
    if (error && !stop_wait_.stop_requested()) failed(*error, clock());
    if (!error) succeeded(now);
  }

  /// The lease has a new connection, perhaps to a new primary, while the old one may go on sending heartbeats.
  void reconnect() { stale_ = true; }

  void disconnect() { watch_.reset(); }

  [[nodiscard]] std::optional<Error> error(Time now) const { return wanted(now) ? error_ : std::nullopt; }

 private:
  [[nodiscard]] bool wanted(Time now) const { return scheduler_->lease().held(now) && !scheduler_->stopping(); }

  void succeeded(Time now) {
    if (std::exchange(error_, std::nullopt) && watch_) reporter_->log_works();
    // A stream that opens and then breaks at once must back off too.
    if (failures_ > 0 && now > retry_at_ + std::chrono::seconds{1}) failures_ = 0;
  }

  void failed(const Error& error, Time now) {
    error_ = error;
    retry_at_ = now + reconnect_.delay(++failures_, std::uniform_real_distribution<>{}(random_));
    reporter_->log_failed(error, now);
  }

  Store store_;
  Backoff reconnect_;
  Scheduler* scheduler_;
  Reporter* reporter_;
  std::minstd_rand random_;
  std::stop_token stop_connect_;
  std::stop_token stop_wait_;
  std::unique_ptr<StoreWatch> watch_;
  std::optional<Error> error_;
  bool stale_ = false;
  int failures_ = 0;
  Time retry_at_ = at_once;
};

}  // namespace outbox::detail
