#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "outbox/brokers/rabbitmq/client.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/text.hpp"

namespace outbox::detail::rabbitmq {

/// Why AMQP cannot carry a message, if so. The library would cut a name short, or fail halfway through sending.
inline std::optional<std::string> obstacle(const Delivery& message, std::size_t frame_bytes) {
  const auto too_long = [](const std::string& what, const std::string& text) {
    return what + " has " + std::to_string(text.size()) + " bytes, and RabbitMQ takes 255";
  };
  if (message.destination.size() > max_short_string) return too_long("the destination", message.destination);
  if (message.message_id.size() > max_short_string) return too_long("the message id", message.message_id);
  if (message.event_type.size() > max_short_string) return too_long("the event type", message.event_type);
  // The frame's own fields, and room for the three short strings.
  std::size_t bytes = 32 + 3 * (max_short_string + 1);
  for (const auto& [name, value] : message.headers) {
    if (name.size() > max_short_string) return too_long("the header name '" + printable(name, 40) + "'", name);
    if (name == "CC" || name == "BCC") return "RabbitMQ would route by the header '" + name + "'; rename it";
    bytes += name.size() + value.size() + 6;
  }
  if (bytes <= frame_bytes) return std::nullopt;
  return "the headers need a frame of " + std::to_string(bytes) + " bytes, and RabbitMQ's frame_max is " +
         std::to_string(frame_bytes);
}

/// The result points into `message` and `headers`.
inline amqp_basic_properties_t properties_of(const Delivery& message, std::vector<amqp_table_entry_t>& headers) {
  amqp_basic_properties_t properties{};
  properties._flags = AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_MESSAGE_ID_FLAG;
  properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
  properties.message_id = bytes_of(message.message_id);
  if (!message.event_type.empty()) properties._flags |= AMQP_BASIC_TYPE_FLAG;
  properties.type = bytes_of(message.event_type);

  headers.clear();
  for (const auto& [name, value] : message.headers) {
    headers.push_back(text_entry(name, value));
    // Many consumers choose their decoder by this property.
    if (value.size() > max_short_string || lower_case(name) != "content-type") continue;
    properties._flags |= AMQP_BASIC_CONTENT_TYPE_FLAG;
    properties.content_type = bytes_of(value);
  }
  if (!headers.empty()) properties._flags |= AMQP_BASIC_HEADERS_FLAG;
  properties.headers = {static_cast<int>(headers.size()), headers.data()};
  return properties;
}

}  // namespace outbox::detail::rabbitmq
