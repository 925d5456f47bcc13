#pragma once
#include <pthread.h>

#include <csignal>
#include <stop_token>
#include <thread>

namespace outboxctl {

/// Turns SIGINT and SIGTERM into a stop request. Make it before any other thread, so that all inherit its mask.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    listener_ = std::thread{[this] {
      int signal = 0;
      sigwait(&signals_, &signal);
      source_.request_stop();
    }};
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  ~StopSignals() {
    if (!listener_.joinable()) return;
    pthread_kill(listener_.native_handle(), SIGINT);
    wait();
  }

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  void wait() { listener_.join(); }

 private:
  sigset_t signals_{};
  std::stop_source source_;
  std::thread listener_;
};

}  // namespace outboxctl
