#pragma once
#include <algorithm>
#include <chrono>

#include "outbox/core/time.hpp"

namespace outbox::detail {

/// Our side of the lease: when to ask, and until when we may send. The timing only avoids repeats; order
/// and delivery survive two relays that both believe they hold it.
class Lease {
 public:
  enum class Answer { renewed, acquired, denied };

  explicit Lease(Duration duration) : duration_{duration} {}

  [[nodiscard]] Time due() const { return next_claim_; }
  [[nodiscard]] bool held(Time now) const { return now < held_until_; }
  /// Whether the table may name us, even if our time is up.
  [[nodiscard]] bool claimed() const { return claimed_; }

  void answered(bool granted, Time asked_at) {
    claimed_ = granted;
    // The database started counting after we asked, so our lease ends before it thinks so.
    held_until_ = granted ? asked_at + duration_ : at_once;
    next_claim_ = asked_at + (granted ? duration_ / 3 : std::min<Duration>(duration_ / 5, std::chrono::seconds{1}));
  }

  /// Ends our time and asks again at once.
  void doubt() { held_until_ = next_claim_ = at_once; }

  void released() {
    doubt();
    claimed_ = false;
  }

 private:
  Duration duration_;
  bool claimed_ = false;
  Time held_until_ = at_once;
  Time next_claim_ = at_once;
};

}  // namespace outbox::detail
