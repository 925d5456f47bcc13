#pragma once
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <system_error>
#include <thread>
#include <type_traits>
#include <utility>

#include "outbox/core/error.hpp"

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
      const std::lock_guard lock{shared->mutex};
      shared->result = std::move(result);
    } catch (...) {
      const std::lock_guard lock{shared->mutex};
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

/// Our own descriptor for a client library's socket. The library closes its own on an error, and the host may
/// reuse that number at once.
class SocketSwitch {
 public:
  struct Shutdown {
    int fd;
    void operator()() const noexcept { shutdown(fd, SHUT_RDWR); }
  };

  explicit SocketSwitch(int socket) : fd_{fcntl(socket, F_DUPFD_CLOEXEC, 0)} {
    if (fd_ < 0) {
      throw Error{ErrorKind::connection_failed, "cannot watch a socket: " + std::generic_category().message(errno)};
    }
    // A child that inherited the socket would keep our connection open after we are gone.
    fcntl(socket, F_SETFD, FD_CLOEXEC);
  }
  SocketSwitch(const SocketSwitch&) = delete;
  SocketSwitch& operator=(const SocketSwitch&) = delete;
  ~SocketSwitch() { close(fd_); }

  [[nodiscard]] int fd() const { return fd_; }

  /// While the result lives, `stop` fails every read and write on the socket.
  [[nodiscard]] std::stop_callback<Shutdown> cut_on(const std::stop_token& stop) const {
    return std::stop_callback<Shutdown>{stop, Shutdown{fd_}};
  }

 private:
  int fd_;
};

/// The same for as long as a connection lasts.
class SocketInterrupter {
 public:
  SocketInterrupter(int socket, const std::stop_token& stop) : socket_{socket}, on_stop_{socket_.cut_on(stop)} {}

 private:
  SocketSwitch socket_;
  std::stop_callback<SocketSwitch::Shutdown> on_stop_;
};

}  // namespace outbox::detail
