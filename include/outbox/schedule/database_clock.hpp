#pragma once
#include <algorithm>
#include <chrono>

#include "outbox/core/time.hpp"

namespace outbox::detail {

/// Turns the database's times into ours, for measuring latency.
class DatabaseClock {
 public:
  /// It showed `time` at some moment between the two. A slow answer, as with a connect in it, spoils no quick one.
  void read(std::chrono::microseconds time, Time asked_at, Time answered_at) {
    ours_ = known_ ? std::clamp(to_ours(time), std::min(asked_at, answered_at), answered_at) : answered_at;
    theirs_ = time;
    known_ = true;
  }

  /// Anybody may write any time into a row.
  [[nodiscard]] Time to_ours(std::chrono::microseconds time) const {
    constexpr std::chrono::microseconds furthest = std::chrono::years{1};
    return ours_ + std::clamp(time - theirs_, -furthest, furthest);
  }

 private:
  Time ours_;
  std::chrono::microseconds theirs_{};
  bool known_ = false;
};

}  // namespace outbox::detail
