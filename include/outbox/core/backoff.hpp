#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>

#include "outbox/core/error.hpp"
#include "outbox/core/time.hpp"

namespace outbox {

/// A wait that starts at `initial` and doubles with each further failure, up to `cap`.
struct Backoff {
  std::chrono::milliseconds initial = std::chrono::seconds{1};
  std::chrono::milliseconds cap = std::chrono::seconds{60};
  double jitter = 0.2;  ///< The largest share of a wait that chance takes off it, from 0 to 1.

  /// `failures` counts from 1, and `chance` lies in [0, 1).
  [[nodiscard]] std::chrono::milliseconds delay(int failures, double chance) const {
    // In floating point, doubling for ever ends at infinity instead of overflowing.
    const double doubled = std::ldexp(static_cast<double>(initial.count()), std::max(failures, 1) - 1);
    const double wait = std::min(doubled, static_cast<double>(cap.count()));
    return std::chrono::milliseconds{std::llround(std::ceil(wait * (1 - jitter * chance)))};
  }
};

namespace detail {
inline void validate(const Backoff& backoff, const std::string& name) {
  require_duration(backoff.initial, name + ".initial");
  require_duration(backoff.cap, name + ".cap");
  require_option(backoff.jitter >= 0 && backoff.jitter <= 1, name + ".jitter must be from 0 to 1");
}
}  // namespace detail
}  // namespace outbox
