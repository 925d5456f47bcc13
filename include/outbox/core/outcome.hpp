#pragma once
#include <string>
#include <utility>

namespace outbox {

/// What became of one message.
struct [[nodiscard]] Outcome {
  enum class Kind { delivered, refused, unavailable };

  Kind kind = Kind::unavailable;
  std::string reason;

  /// The broker acknowledged it.
  static Outcome delivered() { return {Kind::delivered, {}}; }
  /// Something is wrong with this message. It costs an attempt and holds up its key.
  static Outcome refused(std::string reason) { return {Kind::refused, std::move(reason)}; }
  /// The destination is down or did not answer in time. It costs no attempt and holds up the route.
  static Outcome unavailable(std::string reason) { return {Kind::unavailable, std::move(reason)}; }
};

}  // namespace outbox
