#pragma once
// Threads that neither end the host nor outstay a stop.
#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <type_traits>
#include <utility>

namespace outbox::detail {

inline sigset_t only_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  return signals;
}

/// While it lives, this thread's writes to a dead socket fail instead of ending the host process.
class NoSigpipe {
 public:
  NoSigpipe() { pthread_sigmask(SIG_BLOCK, &sigpipe_, &before_); }
  NoSigpipe(const NoSigpipe&) = delete;
  NoSigpipe& operator=(const NoSigpipe&) = delete;
  ~NoSigpipe() {
    if (sigismember(&before_, SIGPIPE) == 1) return;
    const timespec no_wait{};
    sigtimedwait(&sigpipe_, nullptr, &no_wait);
    pthread_sigmask(SIG_UNBLOCK, &sigpipe_, nullptr);
  }

 private:
  sigset_t sigpipe_ = only_sigpipe();
  sigset_t before_{};
};

/// Starts a thread for which the same holds throughout.
template <class F>
std::thread start_thread(F body) {
  return std::thread{[body = std::move(body)]() mutable {
    // Never lifted, since what `body` owns is destroyed after it, and may say farewell on a socket.
    const sigset_t signals = only_sigpipe();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    body();
  }};
}

/// False if it was stopped.
inline bool sleep_for(std::chrono::steady_clock::duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

/// Calls `connect`, but returns nothing as soon as `stop` is requested. Nothing can interrupt a name
/// lookup, so it runs on a thread that is then left to finish alone: it must own all that it uses.
template <class F>
std::optional<std::invoke_result_t<F&>> abandon_on_stop(F connect, const std::stop_token& stop) {
  if (!stop.stop_possible()) return connect();
  if (stop.stop_requested()) return std::nullopt;
  struct Shared {
    std::mutex mutex;
    std::condition_variable_any finished;
    std::optional<std::invoke_result_t<F&>> result;
    std::exception_ptr error;
  };
  const auto shared = std::make_shared<Shared>();
  std::thread thread = start_thread([shared, connect = std::move(connect)]() mutable {
    try {
      auto result = connect();
      const std::scoped_lock lock{shared->mutex};
      shared->result = std::move(result);
    } catch (...) {
      const std::scoped_lock lock{shared->mutex};
      shared->error = std::current_exception();
    }
    shared->finished.notify_one();
  });

  std::unique_lock lock{shared->mutex};
  const bool finished = shared->finished.wait(lock, stop, [&] { return shared->result || shared->error; });
  lock.unlock();
  if (!finished) {
    thread.detach();
    return std::nullopt;
  }
  thread.join();
  if (shared->error) std::rethrow_exception(shared->error);
  return std::move(shared->result);
}

}  // namespace outbox::detail
