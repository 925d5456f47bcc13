#pragma once
#include <chrono>
#include <functional>
#include <outbox/core.hpp>
#include <string>
#include <vector>

#include "support/servers.hpp"

namespace support {

/// A real broker, seen through a plain client, as the tests that all publishers share need it.
class Broker {
 public:
  virtual ~Broker() = default;

  /// Where `listener`, plain or tls, is.
  [[nodiscard]] virtual Address address(const std::string& listener) const = 0;
  [[nodiscard]] virtual outbox::AnyPublisher publisher(const std::string& url,
                                                       std::chrono::milliseconds timeout) const = 0;
  /// A new place for messages.
  virtual std::string new_destination() = 0;
  /// All that has arrived there.
  virtual std::vector<outbox::Message> read(const std::string& destination) = 0;
  virtual void kill() = 0;
  virtual void restart() = 0;
};

}  // namespace support
