#pragma once
#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/kafka/client.hpp"
#include "outbox/core/finding.hpp"

namespace outbox::detail::kafka {

inline std::vector<Finding> doctor(const Settings& settings, const std::string& name) {
  Owned<rd_kafka_t> client = new_client(RD_KAFKA_PRODUCER, settings);
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t error = rd_kafka_metadata(client.get(), /*all_topics=*/1, nullptr, &answer, 5000);
  const Owned<const rd_kafka_metadata_t> metadata{answer};
  const Destruction closing{std::chrono::milliseconds{250}, std::move(client)};
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    return {{Finding::Severity::problem, "broker", "cannot reach " + name + ": " + rd_kafka_err2str(error)}};

  std::string lone;
  for (const auto& topic : std::span{metadata->topics, static_cast<std::size_t>(metadata->topic_cnt)}) {
    const std::span partitions{topic.partitions, static_cast<std::size_t>(topic.partition_cnt)};
    if (std::string_view{topic.topic}.starts_with("__") ||
        !std::ranges::contains(partitions, 1, &rd_kafka_metadata_partition::replica_cnt))
      continue;
    (lone += lone.empty() ? "" : ", ") += topic.topic;
  }
  if (metadata->broker_cnt > 1 && lone.empty()) return {};
  // Which topics are the outbox's is up to each message.
  return {{metadata->broker_cnt == 1 ? Finding::Severity::problem : Finding::Severity::note, "kafka-replicas",
           name + (metadata->broker_cnt == 1 ? " is a single broker" : " keeps one copy of " + printable(lone, 200)) +
               ", and Kafka acknowledges before it syncs. Give the outbox's topics three replicas and "
               "min.insync.replicas=2."}};
}

}  // namespace outbox::detail::kafka
