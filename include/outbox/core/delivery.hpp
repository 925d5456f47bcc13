#pragma once
#include <cstdint>
#include <string>

#include "outbox/core/message.hpp"

namespace outbox {

/// A message as a publisher gets it: `destination` and `message_id` are always filled in.
struct Delivery : Message {
  std::int64_t id = 0;       ///< The row's primary key.
  int attempts = 0;          ///< How often the message has been refused.
  std::string headers_json;  ///< The stored object, or empty. Unlike `headers`, it keeps numbers as numbers.
};

}  // namespace outbox
