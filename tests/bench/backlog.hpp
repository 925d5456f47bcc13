#pragma once
// A backlog, drained by us, by the peers and by the yardsticks in turn.
#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "bench/baselines.hpp"
#include "bench/peers.hpp"

namespace bench {

/// From now until the broker has every message. The peer need not have stored its progress by then.
inline void time_peer(const Process& peer, long count, const Sink& sink, Drains& drains) {
  const double cpu_before = peer.cpu_seconds();
  const auto began = Clock::now();
  const long head_start = sink.length();
  peer.signal(SIGCONT);
  await([&] { return sink.length() >= count; }, "a peer did not deliver");
  const auto timed = static_cast<double>(count - head_start);
  drains.rate.push_back(timed / seconds_since(began));
  drains.cpu.push_back((peer.cpu_seconds() - cpu_before) * 1e6 / timed);
  drains.megabytes.push_back(peer.peak_megabytes());
  peer.signal(SIGSTOP);
  sink.audit(count);
}

struct Standings {
  Drains ours;
  Drains debezium;
  Drains watermill;

  [[nodiscard]] double lead() const {
    return ours.rate.median() / std::max(debezium.rate.median(), watermill.rate.median());
  }

  void print(const std::string& broker) const {
    report("to " + broker + ": outboxctl relay", ours.text());
    if (!ours.settled_rate.empty()) report("  until every row is marked", ours.settled_rate.text("msg/s"));
    report("to " + broker + ": Debezium", debezium.text());
    report("to " + broker + ": Watermill", watermill.text());
  }
};

/// By broker: Redis, then Kafka. `beside` may time more on each backlog, and must leave it as it is.
inline std::array<Standings, 2> contest(long count, const Maker& make, Until until,
                                        const std::function<void(const Bed&)>& beside) {
  const std::array sinks{redis_sink, kafka_sink};
  std::array<Standings, 2> standings;
  const WatermillBed theirs{"offsets"};
  theirs.fill(count, make);
  for (int run = 0; run < runs(); ++run) {
    {
      Bed bed;
      // Frozen, it has its offset from before the backlog, and takes no time from the others.
      const auto debezium = warm_debezium(bed, {redis_sink(), kafka_sink()});
      for (const auto& peer : debezium) peer->signal(SIGSTOP);
      bed.fill(count, make);
      bed.flush();
      for (std::size_t i = 0; i < sinks.size(); ++i)
        time_peer(*debezium[i], count, sinks.at(i)(), standings.at(i).debezium);
      beside(bed);
      drain(bed, count, redis_sink(), until, standings[0].ours);
    }
    Bed bed;
    fill_and_drain(bed, count, make, kafka_sink, until, standings[1].ours);
    theirs.warm();
    for (std::size_t i = 0; i < sinks.size(); ++i) {
      const Sink sink = sinks.at(i)();
      time_peer(*theirs.start(sink, "1ms"), count, sink, standings.at(i).watermill);
    }
  }
  return standings;
}

inline void drain_part() {
  const long count = sized(1'000'000);
  heading("Drain " + std::to_string(count) +
          " messages of 256 bytes on 1,000 keys from MySQL: rate, CPU a message, peak memory");
  Drains limit;
  const auto standings = contest(count, over_keys(1000), Until::settled,
                                 [&](const Bed& bed) { time_baseline(bed, limit, [&] { read_and_pipeline(bed); }); });
  for (const auto& [broker, result] : {std::pair{"Redis", standings[0]}, std::pair{"Kafka", standings[1]}}) {
    result.print(broker);
    at_least("  against the best peer", result.lead(), 2);
    at_most("  CPU against the best peer",
            result.ours.cpu.median() / std::min(result.debezium.cpu.median(), result.watermill.cpu.median()), 0.5);
    at_most("  peak memory in MB", percentile(result.ours.megabytes, 1), 64);
  }
  report("to Redis: the limit", limit.text());
  at_least("  our share of it", standings[0].ours.rate.median() / limit.rate.median(), 0.7);

  for (const auto& [per_update, rows] : {std::pair{100U, 50'000}, std::pair{1U, 4000}}) {
    Drains textbook;
    for (int run = 0; run < runs(); ++run) {
      Bed bed;
      bed.fill(rows, over_keys(1000));
      time_baseline(bed, textbook, [&bed, each = per_update] { textbook_poller(bed, each); });
    }
    report("textbook poller, marking " + std::to_string(per_update) + " at a time", textbook.text());
  }
}

template <class Database>
void against_the_limit() {
  const long count = sized(1'000'000);
  heading("Drain " + std::to_string(count) + " messages of 256 bytes on 1,000 keys from " + Database::name +
          " to Redis");
  Drains limit;
  Drains ours;
  for (int run = 0; run < runs(); ++run) {
    BedOn<Database> bed;
    bed.fill(count, over_keys(1000));
    bed.flush();
    time_baseline(bed, limit, [&] { read_and_pipeline(bed); });
    drain(bed, count, redis_sink(), Until::settled, ours);
  }
  report("outboxctl relay", ours.text());
  report("  until every row is marked", ours.settled_rate.text("msg/s"));
  report("the limit", limit.text());
  at_least("  our share of it", ours.rate.median() / limit.rate.median(), 0.7);
}

inline void hot_key_part() {
  const long count = sized(200'000);
  heading("Drain " + std::to_string(count) + " messages of one key from MySQL");
  const auto standings = contest(count, over_keys(1), Until::recorded, [](const Bed& /*bed*/) {});
  Drains many_keys;
  Drains rabbitmq;
  for (int run = 0; run < runs(); ++run) {
    {
      Bed bed;
      fill_and_drain(bed, count, over_keys(1000), redis_sink, Until::recorded, many_keys);
    }
    Bed bed;
    fill_and_drain(bed, 4000, over_keys(1), rabbitmq_sink, Until::recorded, rabbitmq);
  }
  standings[0].print("Redis");
  report("  on 1,000 keys", many_keys.text());
  at_most("  that against one key", many_keys.rate.median() / standings[0].ours.rate.median(), 2);
  standings[1].print("Kafka");
  report("to RabbitMQ, 4,000 messages", rabbitmq.text());
}

}  // namespace bench
