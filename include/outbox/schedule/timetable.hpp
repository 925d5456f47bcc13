#pragma once
#include <algorithm>
#include <chrono>
#include <optional>

#include "outbox/core/store_backend.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail {

/// When to move scheduled messages into the outbox. Scans say in passing when the next one is due, so an outbox that
/// schedules nothing pays no statement and no connection for it.
class Timetable {
 public:
  [[nodiscard]] Time due() const { return std::max(not_before_, next_); }
  /// While a backlog or an operator has paused the scans, one for no rows looks in their place.
  [[nodiscard]] Time glance_due() const { return looked_at_ + glance_interval; }

  /// Whether the scan that starts now is to look. Under load, scans are far more frequent than is needed for that.
  bool begin_look(Time now) {
    if (now < looked_at_ + look_interval) return false;
    looked_at_ = now;
    return true;
  }
  void look_again() { looked_at_ = at_once; }

  /// A scan and a move may overlap, so only a move puts the time off.
  void looked(std::optional<std::chrono::microseconds> next_in, Time now) { next_ = std::min(next_, at(next_in, now)); }

  void begin_move() { next_ = never; }
  void move_failed() { next_ = at_once; }

  void moved(const Moved& moved, Time now) {
    looked(moved.next_in, now);
    // What is due and did not move is locked by a transaction that cancels it.
    const bool locked = moved.count == 0 && moved.next_in && moved.next_in->count() <= 0;
    not_before_ = locked ? now + look_interval : at_once;
  }

 private:
  static constexpr std::chrono::milliseconds look_interval{25};
  static constexpr std::chrono::milliseconds glance_interval{500};

  static Time at(std::optional<std::chrono::microseconds> from_now, Time now) {
    if (!from_now || *from_now > std::chrono::days{1}) return never;
    return now + std::max(*from_now, std::chrono::microseconds{0});
  }

  Time looked_at_ = at_once;
  Time next_ = never;
  Time not_before_ = at_once;
};

}  // namespace outbox::detail
