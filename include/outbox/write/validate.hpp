#pragma once
#include <cstddef>
#include <string>
#include <string_view>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/uuid.hpp"

namespace outbox::detail {

[[noreturn]] inline void reject(std::string_view field, const std::string& complaint) {
  throw Error{ErrorKind::invalid_message, "invalid message: " + std::string{field} + " " + complaint};
}

inline void validate_text(std::string_view field, std::string_view text, std::size_t max_characters) {
  for (std::size_t characters = 1; !text.empty(); ++characters) {
    if (characters > max_characters) {
      reject(field, "is longer than " + std::to_string(max_characters) + " characters; shorten it");
    }
    const std::size_t width = utf8_width(text);
    // PostgreSQL cannot store NUL in text, and a message should mean the same on every database.
    if (width == 0 || text.front() == '\0') {
      reject(field, (width == 0 ? "is not UTF-8 at character " : "has a NUL at character ") +
                        std::to_string(characters) + "; convert it, or encode binary data as hex");
    }
    text.remove_prefix(width);
  }
}

inline void validate_name(std::string_view field, std::string_view text) {
  if (text.empty()) reject(field, "is empty");
  validate_text(field, text, max_field_characters);
}

inline void validate(const Headers& headers) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : headers) {
    bytes += name.size() + value.size();
    if (bytes > max_header_bytes) reject("headers", "are over the limit of 64 KiB; move data into the payload");
    if (name.empty()) reject("a header", "has no name; give it one");
    validate_text("a header name", name, max_field_characters);
    validate_text("the header '" + printable(name) + "'", value, max_header_bytes);
  }
}

/// Validates a message and returns the id under which it is to be written.
inline std::string admit(const Message& message) {
  if (message.aggregate_type.empty() && message.destination.empty()) {
    reject("aggregate_type", "is empty; set it, or give a destination");
  }
  validate_text("aggregate_type", message.aggregate_type, max_field_characters);
  validate_text("aggregate_id", message.aggregate_id, max_field_characters);
  validate_text("event_type", message.event_type, max_field_characters);
  validate_text("destination", message.destination, max_field_characters);
  validate_text("message_id", message.message_id, max_field_characters);
  validate(message.headers);
  if (message.payload.size() > max_payload_bytes) {
    reject("payload", "has " + std::to_string(message.payload.size()) +
                          " bytes, over the limit of 16 MiB; store it elsewhere and send a reference");
  }
  return message.message_id.empty() ? new_uuid() : message.message_id;
}

}  // namespace outbox::detail
