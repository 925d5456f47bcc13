#pragma once
#include <sys/time.h>

#include <chrono>
#include <string>

#include "outbox/core/error.hpp"

namespace outbox::detail {

using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

inline constexpr Time at_once = Time::min();
inline constexpr Time never = Time::max();

/// The upper limit keeps sums of times from overflowing.
inline void require_duration(std::chrono::milliseconds value, const std::string& name) {
  require_option(value.count() > 0 && value <= std::chrono::days{365}, name + " must be from 1 ms to 365 days");
}

inline timeval to_timeval(std::chrono::milliseconds duration) {
  return {duration.count() / 1000, duration.count() % 1000 * 1000};
}

/// "250 ms", "2 s" or "1.7 s".
inline std::string in_words(Duration duration) {
  const auto ms = std::chrono::round<std::chrono::milliseconds>(duration).count();
  if (ms < 1000) return std::to_string(ms) + " ms";
  const auto tenths = (ms + 50) / 100;
  return std::to_string(tenths / 10) + (tenths % 10 == 0 ? "" : "." + std::to_string(tenths % 10)) + " s";
}

}  // namespace outbox::detail
