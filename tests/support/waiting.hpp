#pragma once
#include <chrono>
#include <thread>

namespace support {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The patience is far beyond what a passing run needs, so that a busy machine fails nothing.
template <class Condition>
[[nodiscard]] bool eventually(Condition condition, Clock::duration patience = 60s) {
  for (const auto deadline = Clock::now() + patience; !condition(); std::this_thread::sleep_for(5ms)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace support
