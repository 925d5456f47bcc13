#pragma once
// Each broker as a place to drain into. Making one empties it.
#include <unistd.h>

#include <functional>
#include <memory>
#include <set>
#include <stdexcept>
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

inline Sink kafka_sink() {
  need_server("kafka");
  static bool created = false;
  std::exchange(created, true) ? Kafka::empty_topic(stream)
                               : Kafka::create_topic(stream, {{"max.message.bytes", "20000000"}});
  // Kafka leaves its log to the kernel, which would write the last contender's during the next one's run.
  sync();
  const auto client = std::make_shared<Kafka>(RD_KAFKA_PRODUCER);
  const auto ends = [client] {
    const auto sum = client->offsets(stream, RD_KAFKA_OFFSET_END);
    if (!sum) throw std::runtime_error{"Kafka did not give its offsets"};
    return *sum;
  };
  return {"Kafka", server_address("kafka"), [](long written) { audit_all(Kafka::read(stream), written); },
          [ends, before = ends()] { return ends() - before; }};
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
