#pragma once
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "outbox/core/any_publisher.hpp"
#include "outbox/core/message.hpp"

namespace outbox::testing {

/// The state of the way between a publisher and its broker.
enum class Link {
  up,
  down,    ///< Open connections are closed, and new ones fail.
  silent,  ///< Connections stay open and carry nothing.
};

/// A publisher and its real broker, for `check_publisher`.
struct Subject {
  /// Makes a publisher that waits this long for an answer.
  std::function<AnyPublisher(std::chrono::milliseconds timeout)> publisher{};
  /// Both take messages.
  std::array<std::string, 2> destinations{};
  /// All that has ever arrived at a destination, each with its `message_id`, `payload` and `headers`, and in order
  /// of arrival within a key. It is called only with the link up.
  std::function<std::vector<Message>(const std::string& destination)> read{};
  /// Optional: changes a message so that the broker cannot take it.
  std::function<void(Message&)> spoil{};
  /// Optional.
  std::function<void(Link)> set_link{};
  /// The size of the largest payload that is tried.
  std::size_t large_bytes = 500'000;
  /// How long a check waits for something that should happen.
  std::chrono::milliseconds patience = std::chrono::seconds{60};
};

}  // namespace outbox::testing
