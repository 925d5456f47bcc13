#pragma once
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <random>
#include <stop_token>
#include <thread>
#include <utility>

#include "outbox/core/threads.hpp"
#include "outbox/core/time.hpp"
#include "outbox/relay/engine.hpp"

namespace outbox::detail {

/// Gives each of the engine's roles a thread, and ends them all on time.
class Runner {
 public:
  Runner(const Store& store, Routing routing, RelayOptions options)
      : engine_{store, std::move(routing), std::move(options), now, std::random_device{}()},
        workers_(engine_.roles()) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { stop(); }

  void start() {
    if (current() == this) return;
    const std::scoped_lock one_at_a_time{control_};
    Engine::Lock lock{mutex_};
    if (running_ && !engine_.scheduler().stopping()) return;
    if (running_) stop_and_join(lock);
    stop_database_ = {};
    stop_sends_ = {};
    engine_.start({stop_database_.get_token(), stop_sends_.get_token()});
    running_ = true;
    try {
      for (std::size_t role = 0; role < workers_.size(); ++role) {
        workers_[role].thread = start_thread([this, role] { work(role); });
      }
    } catch (...) {
      stop_and_join(lock);
      throw;
    }
  }

  void stop() noexcept {
    if (current() == this) {
      // A publisher or logger cannot wait for its own thread.
      const std::scoped_lock lock{mutex_};
      engine_.stop();
      return wake_all_due();
    }
    const std::scoped_lock one_at_a_time{control_};
    Engine::Lock lock{mutex_};
    if (running_) stop_and_join(lock);
  }

  void notify() {
    const std::scoped_lock lock{mutex_};
    engine_.wake();
    wake_if_due(read_role, now());
  }

  [[nodiscard]] RelayStats stats() const {
    const std::scoped_lock lock{mutex_};
    return engine_.stats();
  }

 private:
  struct Worker {
    std::thread thread;
    std::condition_variable alarm;
    Time asleep_until = at_once;
  };

  static Time now() { return std::chrono::steady_clock::now(); }

  /// The runner that owns this thread, if any.
  static const Runner*& current() {
    thread_local const Runner* runner = nullptr;
    return runner;
  }

  void work(std::size_t role) {
    current() = this;
    Worker& self = workers_[role];
    Engine::Lock lock{mutex_};
    while (running_) {
      const Time time = now();
      const Time due = due_for(role, time);
      if (due <= time) {
        take_turn(role, time, lock);
        continue;
      }
      self.asleep_until = due;
      self.alarm.wait_until(lock, std::min(due, time + std::chrono::hours{1}));
      self.asleep_until = at_once;
    }
    lock.unlock();
    engine_.disconnect(role);
  }

  /// After a fault, everything waits until the turns under way have ended, and a little longer.
  [[nodiscard]] Time due_for(std::size_t role, Time time) const {
    if (!fault_) return engine_.due(role, time);
    return turns_under_way_ == 0 ? recover_at_ : never;
  }

  /// The engine expects the database and the publisher to fail. What it throws, such as `std::bad_alloc`, may
  /// leave it half-changed, but must not end the host.
  void take_turn(std::size_t role, Time time, Engine::Lock& lock) {
    const auto guarded = [&](const auto& action) {
      try {
        action();
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        fault_ = std::current_exception();
        recover_at_ = now() + engine_.options().retry.initial;
      }
    };
    ++turns_under_way_;
    guarded([&] { fault_ ? engine_.recover(std::exchange(fault_, nullptr)) : engine_.turn(role, time, lock); });
    --turns_under_way_;
    wake_all_due();
    guarded([&] { engine_.log(lock); });
  }

  void wake_if_due(std::size_t role, Time time) {
    Worker& worker = workers_[role];
    if (worker.asleep_until == at_once || due_for(role, time) >= worker.asleep_until) return;
    worker.asleep_until = at_once;
    worker.alarm.notify_one();
  }

  void wake_all_due() {
    const Time time = now();
    for (std::size_t role = 0; role < workers_.size(); ++role) wake_if_due(role, time);
    if (!fault_) engine_.nudge(time);
    if (engine_.scheduler().stopping()) progress_.notify_one();
  }

  /// Sends under way get half of the deadline, since cutting one off may repeat it. Marks and the lease
  /// get most of the rest, and the remainder is for the threads to end.
  void stop_and_join(Engine::Lock& lock) {
    const Time began = now();
    const Duration deadline = engine_.options().stop_deadline;
    engine_.stop();
    wake_all_due();
    progress_.wait_until(lock, began + deadline / 2, [&] { return engine_.scheduler().in_flight() == 0; });
    lock.unlock();
    stop_sends_.request_stop();
    lock.lock();
    progress_.wait_until(lock, began + deadline / 10 * 8, [&] { return engine_.stopped(); });

    running_ = false;
    for (Worker& worker : workers_) worker.alarm.notify_one();
    // Only a connect that is stuck may be abandoned. One that is busy in OpenSSL would crash the host's exit.
    progress_.wait_until(lock, began + deadline / 10 * 9, [&] { return turns_under_way_ == 0; });
    lock.unlock();
    stop_database_.request_stop();
    for (Worker& worker : workers_) {
      if (worker.thread.joinable()) worker.thread.join();
    }
    lock.lock();
    engine_.halt();
    // The logger may call `stop`, which must not wait for this one.
    const Runner* outer = std::exchange(current(), this);
    engine_.log(lock);
    current() = outer;
  }

  std::mutex control_;  ///< Around `start` and `stop`.
  mutable std::mutex mutex_;
  std::condition_variable progress_;
  Engine engine_;
  std::deque<Worker> workers_;
  std::stop_source stop_database_;
  std::stop_source stop_sends_;
  bool running_ = false;
  int turns_under_way_ = 0;
  std::exception_ptr fault_;
  Time recover_at_;
};

}  // namespace outbox::detail
