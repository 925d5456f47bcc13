#pragma once
// Other backlogs than the usual one, from each database into each broker.
#include <cmath>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "bench/drain.hpp"
#include "support/proxy.hpp"

namespace bench {

struct Shape {
  std::string name;
  long count;  ///< For Redis and Kafka. The slower two get a `slow_share` of it.
  Maker make;
  long slow_share = 4;
  long gap_every = 0;    ///< Leaves out an id after so many, as rollbacks or a step in the ids do.
  bool distant = false;  ///< With round trips of 2 ms to the database and the broker.
};

inline std::vector<Shape> shapes() {
  const auto with_headers = [](long number) {
    outbox::Message made = over_keys(1000)(number);
    made.headers = {{"traceparent", "00-" + std::string(32, 'a') + "-" + std::string(16, 'b') + "-01"},
                    {"tenant", "7"}};
    return made;
  };
  // Zipf's law: the first key has a tenth of the messages.
  const auto skewed = [random = std::minstd_rand{1}](long number) mutable {
    return message(number,
                   std::to_string(static_cast<long>(std::pow(1000, std::uniform_real_distribution<>{}(random)))));
  };
  return {{"1,000 messages on 100 keys", 1000, over_keys(100), 1},
          {"50 bytes", 100'000, over_keys(1000, 50)},
          {"16 KiB", 8000, over_keys(1000, 16'384), 2},
          {"1 MiB", 120, over_keys(1000, 1U << 20U), 1},
          {"two headers", 100'000, with_headers},
          {"a key each", 100'000, over_keys(100'000)},
          {"no key", 100'000, over_keys(0)},
          {"skewed keys", 100'000, skewed, 6},
          {"10 keys", 100'000, over_keys(10), 6},
          {"a gap after every 100 ids", 100'000, over_keys(1000), 4, 100},
          {"a gap after every id", 100'000, over_keys(1000), 4, 1},
          {"2 ms from database and broker", 100'000, over_keys(1000), 6, 0, true}};
}

template <class Database>
std::string drain_shape(const Shape& shape, MakeSink make_sink) {
  BedOn<Database> bed;
  Sink sink = make_sink();
  const long count = sink.name == "Redis" || sink.name == "Kafka" ? shape.count : shape.count / shape.slow_share;
  bed.fill(count, shape.make);
  if (shape.gap_every > 0) {
    // In a new table, so that no old version of a row is in the way.
    const std::string columns = outbox::detail::content_columns;
    bed.db.run("CREATE TABLE gapless AS SELECT id, " + columns + " FROM outbox_messages");
    bed.db.run("TRUNCATE outbox_messages");
    bed.db.run("INSERT INTO outbox_messages (id, " + columns + ") SELECT id + FLOOR(id / " +
               std::to_string(shape.gap_every) + "), " + columns + " FROM gapless");
  }
  std::optional<Proxy> database;
  std::optional<Proxy> broker;
  if (shape.distant) {
    const bool kafka = sink.name == "Kafka";
    database.emplace(bed.address.port).delay_by(1ms);
    broker
        .emplace(kafka ? server_address("kafka", "behind-proxy").port : sink.address.port,
                 kafka ? server_address("kafka", "proxy").port : 0)
        .delay_by(1ms);
    sink.address.port = broker->port();
  }
  Drains drains;
  drain(bed, count, sink, Until::recorded, drains, database ? bed.address.at(database->port()).url() : "");
  return fixed(drains.rate.median()) + " (" + fixed(drains.megabytes.median()) + " MB)";
}

template <class Database>
void drain_shapes() {
  heading(std::string{"Messages a second from "} + Database::name +
          " to Redis, Kafka, RabbitMQ, a webhook (1 run each, start-up included)");
  for (const Shape& shape : shapes()) {
    std::string rates = drain_shape<Database>(shape, redis_sink);
    for (const MakeSink sink : {kafka_sink, rabbitmq_sink, webhook_sink})
      (rates += ", ") += drain_shape<Database>(shape, sink);
    report(shape.name, rates);
  }
}

inline void drain_into_slow_callable(std::size_t workers) {
  const auto count = static_cast<long>(400 * workers);
  Bed bed;
  bed.fill(count, over_keys(1000));
  const auto slow = [](const outbox::Delivery& /*message*/) { std::this_thread::sleep_for(5ms); };
  outbox::Relay relay{bed.store, slow, {.workers = workers}};
  const auto began = Clock::now();
  relay.start();
  bed.wait_until_recorded();
  report(std::to_string(workers) + " at once, which allows " + std::to_string(200 * workers),
         fixed(static_cast<double>(count) / seconds_since(began)) + " msg/s");
}

inline void shapes_part() {
  drain_shapes<OnMySql>();
  drain_shapes<OnPostgres>();
  heading("A callable publisher that takes 5 ms");
  for (const std::size_t workers : {1U, 16U, 128U}) drain_into_slow_callable(workers);
}

}  // namespace bench
