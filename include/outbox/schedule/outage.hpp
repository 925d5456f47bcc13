#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "outbox/core/store.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail {

/// The evidence that a message, and not its route, is why sends come back unavailable.
struct Suspicion {
  int strikes = 0;                               ///< Unavailable outcomes in a row.
  std::optional<std::uint64_t> failed_alone_at;  ///< The route's count of answers when it first failed alone.

  /// From then on it is sent alone, so that it takes no others down with it.
  [[nodiscard]] bool isolated() const { return strikes >= 2; }
};

/// Tells a route that is down from one message that always times out. Neither costs an attempt; the
/// question is only who waits.
class Outage {
 public:
  enum class Blame { message, route };

  /// The destination delivered or refused something.
  void answered() {
    const std::uint64_t answers = answers_ + 1;
    *this = {};
    answers_ = answers;
  }

  /// A batch of several got no answer at all.
  Blame batch_failed(const std::string& reason, Time now) {
    begin(reason, now);
    ++failures_;
    return Blame::route;
  }

  Blame message_failed(RowId id, Suspicion& suspicion, const std::string& reason, Time now) {
    // Others got through between two of its failures.
    if (suspicion.failed_alone_at.value_or(answers_) != answers_) return Blame::message;
    suspicion.failed_alone_at = answers_;
    // Until a second key fails too, other keys are tried at once.
    if (failures_ > 0 || only_suspect_.value_or(id) != id) return batch_failed(reason, now);
    only_suspect_ = id;
    begin(reason, now);
    return Blame::message;
  }

  void pause_until(Time time) { paused_until_ = time; }

  [[nodiscard]] std::optional<Time> since() const { return since_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }
  /// How often the route itself has been blamed since its last answer.
  [[nodiscard]] int failures() const { return failures_; }
  [[nodiscard]] Time paused_until() const { return paused_until_; }

 private:
  void begin(const std::string& reason, Time now) {
    if (!since_) since_ = now;
    reason_ = reason;
  }

  std::uint64_t answers_ = 0;
  std::optional<Time> since_;
  std::string reason_;
  std::optional<RowId> only_suspect_;
  int failures_ = 0;
  Time paused_until_ = at_once;
};

}  // namespace outbox::detail
