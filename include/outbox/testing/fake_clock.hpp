#pragma once
#include <atomic>
#include <chrono>
#include <memory>

namespace outbox::testing {

/// A clock that moves only when told to. Its copies share one time.
class FakeClock {
 public:
  [[nodiscard]] std::chrono::steady_clock::time_point now() const {
    return std::chrono::steady_clock::time_point{std::chrono::nanoseconds{*elapsed_}};
  }

  void advance(std::chrono::nanoseconds by) const { *elapsed_ += by.count(); }

 private:
  std::shared_ptr<std::atomic<std::chrono::nanoseconds::rep>> elapsed_ =
      std::make_shared<std::atomic<std::chrono::nanoseconds::rep>>(0);
};

}  // namespace outbox::testing
