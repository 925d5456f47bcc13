#pragma once
#include <algorithm>
#include <chrono>
#include <utility>

#include "outbox/core/time.hpp"

namespace outbox::detail {

/// When to poll: at once while there is work, and ever more seldom after it.
class PollTimer {
 public:
  /// While the log says when to read, polls remain only for what it misses.
  static constexpr std::chrono::seconds followed_interval{2};

  explicit PollTimer(Duration interval) : interval_{interval} {}

  [[nodiscard]] Time due() const {
    if (woken_) return at_once;
    if (!hinted_) return next_;
    return wary() ? std::min(next_, polled_at_ + interval_) : at_once;
  }
  [[nodiscard]] bool followed() const { return followed_; }

  /// For a commit that is over.
  void wake() { woken_ = true; }

  /// The log tells of a commit before its rows show, so quick polls follow this one.
  void log_changed() { hinted_ = true; }

  /// Either change may come after commits that nobody told of.
  void follow_log(bool followed) {
    if (followed != followed_) log_changed();
    followed_ = followed;
  }

  void polling() {
    announced_ = std::exchange(woken_, false);
    if (!std::exchange(hinted_, false)) return;
    wait_ = wary() ? interval_ : shortest_wait;
    if (!wary()) ++false_alarms_;
  }

  /// `more` says that the poll was cut short by its limit.
  void polled(bool found, bool more, Time now) {
    if (found) false_alarms_ = 0;
    // Whoever told of these rows will tell of the next, and a poll in vain would be in the way of that one.
    if (more || (found && !announced_)) wait_ = more || !followed_ ? Duration{} : shortest_wait;
    polled_at_ = now;
    next_ = now + wait_;
    const Duration longest = followed_ ? std::max<Duration>(interval_, followed_interval) : interval_;
    wait_ = std::min(std::max<Duration>((followed_ ? 4 : 2) * wait_, shortest_wait), longest);
  }

 private:
  static constexpr std::chrono::milliseconds shortest_wait{1};

  /// Every compressed transaction is a wake-up. A flood of those must cost no more than polling does.
  [[nodiscard]] bool wary() const { return false_alarms_ >= 8; }

  Duration interval_;
  int false_alarms_ = 0;
  Time polled_at_;
  bool followed_ = false;
  bool woken_ = false;
  bool announced_ = false;
  bool hinted_ = false;
  Duration wait_{};
  Time next_ = at_once;
};

}  // namespace outbox::detail
