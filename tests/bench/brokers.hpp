#pragma once
// Draining a backlog into each broker with `outboxctl relay`, beside that broker's bare client.
#include <algorithm>
#include <array>
#include <string>

#include "bench/bare.hpp"
#include "bench/drain.hpp"

namespace bench {

using BareClient = void (*)(const Address&, const std::string& destination, long count);

inline double bare_rate(BareClient client, const Sink& sink, long count) {
  const auto began = Clock::now();
  client(sink.address, stream, count);
  return static_cast<double>(count) / seconds_since(began);
}

inline void brokers_part() {
  struct Contest {
    MakeSink sink;
    BareClient client;
    long count;
    int repeats = 1;  ///< In each round, for runs that are short.
    Runs bare{};
    Drains relay{};
  };
  heading("Drain messages of 256 bytes on 1,000 keys from MySQL into each broker: relay, bare client");
  std::array contests{
      Contest{redis_sink, bare::redis, sized(1'000'000)}, Contest{kafka_sink, bare::kafka, sized(1'000'000)},
      Contest{rabbitmq_sink, bare::rabbitmq, sized(160'000)}, Contest{webhook_sink, bare::webhook, sized(160'000), 3}};
  // The machine's speed drifts, so each follows its bare client at once, and all take turns with Redis.
  for (int run = 0; run < runs(); ++run) {
    for (Contest& one : contests) {
      for (int repeat = 0; repeat < one.repeats; ++repeat) {
        Bed bed;
        bed.fill(one.count, over_keys(1000));
        bed.flush();
        one.bare.push_back(bare_rate(one.client, one.sink(), one.count));
        drain(bed, one.count, one.sink(), Until::recorded, one.relay);
      }
    }
  }
  const double redis_rate = contests[0].relay.rate.median();
  for (const auto& [sink, client, count, repeats, bare, relay] : contests) {
    report(sink().name + ", " + std::to_string(count) + " messages", relay.text() + "; " + bare.text("msg/s"));
    if (sink == redis_sink) continue;
    at_least("  share of the bare client or Redis's drain", relay.rate.median() / std::min(bare.median(), redis_rate),
             0.7);
  }
}

}  // namespace bench
