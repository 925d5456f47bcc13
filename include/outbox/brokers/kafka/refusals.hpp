#pragma once
// What is the fault of a message, and not of the cluster.
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <optional>
#include <string>

#include "outbox/core/delivery.hpp"

namespace outbox::detail::kafka {

/// Why Kafka cannot carry a message, if so.
inline std::optional<std::string> obstacle(const Delivery& message) {
  const auto legal = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  const std::string& topic = message.destination;
  if (topic.empty() || topic.size() > 249 || topic == "." || topic == ".." || !std::ranges::all_of(topic, legal)) {
    return "the destination '" + topic + "' is no Kafka topic name, which has 1 to 249 of A-Z a-z 0-9 . _ -";
  }
  for (const char* ours : {"id", "type"}) {
    if (message.headers.contains(ours))
      return std::string{"the header '"} + ours + "' would hide the outbox's own; rename it";
  }
  return std::nullopt;
}

inline bool about_a_batch(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
         error == RD_KAFKA_RESP_ERR_INVALID_RECORD || error == RD_KAFKA_RESP_ERR_INVALID_MSG;
}

inline bool about_a_topic(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || error == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
         error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION || error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
         error == RD_KAFKA_RESP_ERR_POLICY_VIOLATION;
}

}  // namespace outbox::detail::kafka
