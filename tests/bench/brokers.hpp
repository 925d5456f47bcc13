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
    BareClient bare;
    long count;
  };
  heading("Drain messages of 256 bytes on 1,000 keys from MySQL into each broker: relay, bare client");
  double redis_rate = 0;
  for (const auto& [make_sink, bare_client, full_count] :
       {Contest{redis_sink, bare::redis, 1'000'000}, Contest{kafka_sink, bare::kafka, 1'000'000},
        Contest{rabbitmq_sink, bare::rabbitmq, 160'000}, Contest{webhook_sink, bare::webhook, 160'000}}) {
    const long count = sized(full_count);
    Runs bare;
    Drains relay;
    for (int run = 0; run < runs(); ++run) {
      bare.push_back(bare_rate(bare_client, make_sink(), count));
      Bed bed;
      fill_and_drain(bed, count, over_keys(1000), make_sink, Until::recorded, relay);
    }
    report(make_sink().name + ", " + std::to_string(count) + " messages", relay.text() + "; " + bare.text("msg/s"));
    if (redis_rate > 0)
      at_least("  share of the bare client or Redis's drain", relay.rate.median() / std::min(bare.median(), redis_rate),
               0.7);
    if (redis_rate == 0) redis_rate = relay.rate.median();
  }
}

}  // namespace bench
