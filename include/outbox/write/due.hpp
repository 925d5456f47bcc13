#pragma once
#include <chrono>

#include "outbox/core/error.hpp"

namespace outbox {

/// When a scheduled message is due: at a time, or after a delay. The database's clock decides.
class Due {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  template <class Duration>
  Due(std::chrono::sys_time<Duration> time) : is_delay_{false}, offset_{checked(time.time_since_epoch())} {}
  template <class Rep, class Period>
  Due(std::chrono::duration<Rep, Period> delay) : is_delay_{true}, offset_{checked(delay)} {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool is_delay() const { return is_delay_; }
  /// From now for a delay, and otherwise from 1970.
  [[nodiscard]] std::chrono::microseconds offset() const { return offset_; }

 private:
  /// Within this range nothing overflows, and PostgreSQL's doubles hold every microsecond.
  static std::chrono::microseconds checked(auto offset) {
    const double years = std::chrono::duration<double, std::chrono::years::period>{offset}.count();
    if (years > -200 && years < 200) return std::chrono::ceil<std::chrono::microseconds>(offset);
    throw Error{ErrorKind::invalid_message,
                "invalid message: it must be due before the year 2170, or within 200 years; check the unit"};
  }

  bool is_delay_;
  std::chrono::microseconds offset_;
};

}  // namespace outbox
