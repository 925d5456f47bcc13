#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>

#include "outbox/core/time.hpp"

namespace outbox::detail {

/// Spaces polls out while a busy service has the database at its limit, where each poll costs it a commit. A database
/// with time to spare answers as fast as ever, and is polled as often as ever.
class Pacer {
 public:
  void polled(std::size_t found, Time began, Time now) {
    const Seconds took = now - began;
    // It rises slowly, for a database that has moved further away.
    quickest_ = std::min(took, quickest_ * 1.0001);
    follow(delay_, std::min(took - quickest_, Seconds{0.005}).count());
    follow(found_, static_cast<double>(found));
    follow(period_, std::min<Seconds>(now - last_, std::chrono::seconds{1}).count());
    last_ = now;
  }

  /// Whether more than a thousand messages a second come while polls are slow.
  [[nodiscard]] bool rush() const { return found_ > 1000 * period_ && delay_ > 0.000'25; }

  [[nodiscard]] Duration rest() const {
    return std::chrono::duration_cast<Duration>(Seconds{rush() ? std::min(32 * delay_, 0.015) : 0});
  }

 private:
  using Seconds = std::chrono::duration<double>;

  static void follow(double& average, double sample) { average += (sample - average) / 32; }

  Seconds quickest_{1};
  double delay_ = 0;   ///< Beyond the quickest, in seconds.
  double found_ = 0;   ///< Rows a poll.
  double period_ = 0;  ///< In seconds.
  Time last_;
};

}  // namespace outbox::detail
