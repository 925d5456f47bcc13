#pragma once
#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/time.hpp"

namespace outbox {

inline constexpr std::chrono::milliseconds default_retention = std::chrono::days{7};
/// As a retention, deletes nothing.
inline constexpr std::chrono::milliseconds keep_for_ever = std::chrono::milliseconds::max();

namespace detail {

/// When to delete the published rows that have expired. A round goes from the lowest id to the first rows that are
/// too young to have, so it needs no index on the time and does not read what is kept.
class Sweeper {
 public:
  explicit Sweeper(std::chrono::milliseconds retention) : retention_{retention} {
    require_option(retention == keep_for_ever || (retention.count() >= 0 && retention <= std::chrono::years{100}),
                   "retention must be from 0 to 100 years, or outbox::keep_for_ever");
  }

  /// Soon, so that a service that never lives long cleans up too.
  void start(Time now) {
    if (retention_ != keep_for_ever) next_ = now + std::min<Duration>(interval(), std::chrono::seconds{10});
  }

  [[nodiscard]] Time due() const { return next_; }
  [[nodiscard]] Sweep next(RowId up_to) const { return {{from_, up_to}, retention_}; }

  void swept(const Swept& swept, Time began, Time now) {
    if (swept.deleted == 0 && swept.resume_at) wasted_ += now - began;
    from_ = swept.resume_at.value_or(first_id);
    // Old rows that must stay, such as a backlog, are passed over in each round. That may take a twentieth of the time.
    next_ = swept.resume_at ? now : now + std::max(interval(), 20 * std::exchange(wasted_, {}));
  }

 private:
  static constexpr RowId first_id = std::numeric_limits<RowId>::min();

  [[nodiscard]] Duration interval() const {
    return std::clamp<std::chrono::milliseconds>(retention_ / 10, std::chrono::seconds{1}, std::chrono::minutes{1});
  }

  std::chrono::milliseconds retention_;
  Time next_ = never;
  RowId from_ = first_id;
  Duration wasted_{};
};

}  // namespace detail
}  // namespace outbox
