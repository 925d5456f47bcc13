#pragma once
#include <chrono>
#include <string>
#include <utility>

namespace outbox {

/// What became of one message.
struct [[nodiscard]] Outcome {
  enum class Kind { delivered, refused, unavailable };

  Kind kind = Kind::unavailable;
  std::string reason;
  /// The least wait that the receiver asked for, honoured up to a day.
  std::chrono::milliseconds retry_after{0};

  /// The broker acknowledged it.
  static Outcome delivered() { return {Kind::delivered, {}}; }
  /// Something is wrong with this message. It costs an attempt and holds up its key.
  static Outcome refused(std::string reason, std::chrono::milliseconds retry_after = {}) {
    return {Kind::refused, std::move(reason), retry_after};
  }
  /// The destination is down or did not answer in time. It costs no attempt and holds up the route.
  static Outcome unavailable(std::string reason, std::chrono::milliseconds retry_after = {}) {
    return {Kind::unavailable, std::move(reason), retry_after};
  }
};

}  // namespace outbox
