#pragma once
// Each broker as a place to drain into. Making one empties it.
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bench/bed.hpp"
#include "support/brokers/kafka.hpp"
#include "support/brokers/rabbitmq.hpp"
#include "support/brokers/webhook.hpp"

namespace bench {

struct Sink {
  std::string name;
  Address address;
  /// Throws unless that many arrived, once each and in order.
  std::function<void(long)> audit;
  /// Not for RabbitMQ.
  std::function<long()> length;

  [[nodiscard]] std::string url() const {
    return address.url(address.scheme == "http" ? std::string{"#secret="} + webhook_secret : "");
  }
};
using MakeSink = Sink (*)();

/// Not before it is needed, so that it takes no time from earlier parts.
inline void need_server(const std::string& name) {
  static std::set<std::string> started;
  if (started.insert(name).second) control_server("start", name);
}

inline void audit_all(std::vector<outbox::Message> messages, long written) {
  Audit audit;
  for (outbox::Message& message : messages) {
    const std::size_t key = message.payload.find(':') + 1;
    message.aggregate_id = message.payload.substr(key, message.payload.find(':', key) - key);
    audit.add(message);
  }
  require_whole(audit, written);
}

inline Sink redis_sink() {
  const auto redis = std::make_shared<Redis>();
  redis->call({"FLUSHALL"});
  return {"Redis", redis_server(), audit_stream, [redis] { return redis->length(stream); }};
}

/// The sum of the partitions' ends. It takes one request, where `Kafka::length` takes twelve and slows a drain.
inline long kafka_offsets(const Kafka& client) {
  const std::unique_ptr<rd_kafka_topic_partition_list_t, decltype(&rd_kafka_topic_partition_list_destroy)> ends{
      rd_kafka_topic_partition_list_new(Kafka::partitions), rd_kafka_topic_partition_list_destroy};
  for (int i = 0; i < Kafka::partitions; ++i)
    rd_kafka_topic_partition_list_add(ends.get(), stream, i)->offset = RD_KAFKA_OFFSET_END;
  require(rd_kafka_offsets_for_times(client.get(), ends.get(), 30'000) == 0, "Kafka did not give its offsets");
  long sum = 0;
  for (int i = 0; i < ends->cnt; ++i) {
    require(ends->elems[i].err == 0 && ends->elems[i].offset >= 0, "Kafka did not give a partition's offset");
    sum += ends->elems[i].offset;
  }
  return sum;
}

inline Sink kafka_sink() {
  need_server("kafka");
  static bool created = false;
  std::exchange(created, true) ? Kafka::empty_topic(stream)
                               : Kafka::create_topic(stream, {{"max.message.bytes", "20000000"}});
  const auto client = std::make_shared<Kafka>(RD_KAFKA_PRODUCER);
  return {"Kafka", server_address("kafka"), [](long written) { audit_all(Kafka::read(stream), written); },
          [client, before = kafka_offsets(*client)] { return kafka_offsets(*client) - before; }};
}

inline Sink rabbitmq_sink() {
  need_server("rabbitmq");
  const Rabbit rabbit;
  rabbit.declare_exchange("outbox");
  amqp_queue_delete(rabbit.get(), 1, Rabbit::bytes_of(stream), 0, 0);
  rabbit.declare_queue(stream, "outbox", {outbox::detail::rabbitmq::text_entry("x-queue-type", "quorum")});
  return {"RabbitMQ", server_address("rabbitmq"), [](long written) { audit_all(Rabbit{}.drain(stream), written); }, {}};
}

inline Sink webhook_sink() {
  const auto server = std::make_shared<HttpServer>(HttpServer::Mode::quick);
  return {"webhook", server->address("hook"),
          [server](long written) { audit_all(messages_at(*server, "/hook"), written); },
          [server] { return server->accepted_count(); }};
}

}  // namespace bench
