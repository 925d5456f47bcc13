#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "outbox/core/ids.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail {

/// The evidence that a message, and not its route, is why sends come back unavailable.
struct Suspicion {
  int strikes = 0;                               ///< Unavailable outcomes in a row.
  std::optional<std::uint64_t> first_failed_at;  ///< The route's count of answers then.

  /// From then on it is sent alone, so that it takes no others down with it.
  [[nodiscard]] bool isolated() const { return strikes >= 2; }
};

/// Tells a route, or one endpoint of it, that is down from one message that always times out. Neither costs an
/// attempt; the question is only who waits.
class Outage {
 public:
  enum class Blame { message, route };

  /// `answers` starts a count that only ever rises.
  explicit Outage(std::uint64_t answers = 0) : answers_{answers} {}

  /// The destination delivered or refused something.
  void answered() {
    ++answers_;
    spell_ = {};
  }

  /// Several messages got no answer, and none got one.
  void batch_failed(const std::string& reason, Time now) {
    begin(reason, now);
    ++spell_.failures;
    ++round_;
  }

  /// Notes a failure, and says whether others have got through since the message's first.
  bool singles_out(Suspicion& suspicion) const {
    if (!suspicion.first_failed_at) suspicion.first_failed_at = answers_;
    return *suspicion.first_failed_at != answers_;
  }

  Blame message_failed(RowId id, Suspicion& suspicion, const std::string& reason, Time now) {
    if (singles_out(suspicion)) return Blame::message;
    // Until a second key fails too, other keys are tried at once.
    if (spell_.failures > 0 || spell_.only_suspect.value_or(id) != id) {
      batch_failed(reason, now);
      return Blame::route;
    }
    spell_.only_suspect = id;
    begin(reason, now);
    return Blame::message;
  }

  void pause_until(Time time) { spell_.paused_until = time; }
  /// A pause that the receiver asked for, which answers to earlier sends do not end.
  void hold_until(Time time) { held_until_ = std::max(held_until_, time); }

  [[nodiscard]] std::optional<Time> since() const { return spell_.since; }
  [[nodiscard]] const std::string& reason() const { return spell_.reason; }
  /// How often the route itself has been blamed since its last answer.
  [[nodiscard]] int failures() const { return spell_.failures; }
  [[nodiscard]] Time paused_until() const { return std::max(spell_.paused_until, held_until_); }
  /// Changes whenever the route is blamed. What was sent in an earlier round fails for a known reason, and must
  /// not lengthen the backoff.
  [[nodiscard]] std::uint64_t round() const { return round_; }
  /// How many messages may be in flight: one probe while it is down.
  [[nodiscard]] std::size_t window(std::size_t when_up) const { return spell_.failures > 0 ? 1 : when_up; }

 private:
  struct Spell {
    std::optional<Time> since;
    std::string reason;
    std::optional<RowId> only_suspect;
    int failures = 0;
    Time paused_until = at_once;
  };

  void begin(const std::string& reason, Time now) {
    if (!spell_.since) spell_.since = now;
    spell_.reason = reason;
  }

  Spell spell_;
  std::uint64_t answers_;
  std::uint64_t round_ = 0;
  Time held_until_ = at_once;
};

}  // namespace outbox::detail
