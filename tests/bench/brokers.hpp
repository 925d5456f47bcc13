#pragma once
// Draining a backlog into each broker with `outboxctl relay`, beside that broker's bare client.
#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/bare.hpp"
#include "bench/drain.hpp"
#include "support/brokers/redis.hpp"
#include "support/brokers/webhook.hpp"

namespace bench {

struct Contest {
  std::string name;
  std::function<std::unique_ptr<Broker>()> broker;
  void (*bare)(const Address&, const std::string& destination, long count);
};

inline std::vector<Contest> contests() {
  return {{"Redis", [] { return std::make_unique<RedisBroker>(); }, bare::redis},
          {"RabbitMQ", [] { return std::make_unique<RabbitBroker>(); }, bare::rabbitmq},
          {"Kafka", [] { return std::make_unique<KafkaBroker>(); }, bare::kafka},
          {"webhook", [] { return std::make_unique<WebhookBroker>(HttpServer::Mode::quick); }, bare::webhook}};
}

inline double bare_rate(const Contest& contest, long count) {
  const auto broker = contest.broker();
  const Address address = broker->address("plain");
  const std::string destination = broker->new_destination();
  const auto began = Clock::now();
  contest.bare(address, destination, count);
  const double rate = static_cast<double>(count) / seconds_since(began);
  // A queue that is left full would slow the next run.
  if (std::ssize(broker->read(destination)) != count) throw std::runtime_error{"the bare client lost messages"};
  return rate;
}

inline Drained drain_into(const Contest& contest, long count, long keys, std::size_t bytes = 256) {
  Bed bed;
  const auto broker = contest.broker();
  const std::string destination = broker->new_destination();
  const Address address = broker->address("plain");
  bed.fill(count, [&](long number) {
    outbox::Message made = over_keys(keys, bytes)(number);
    made.destination = destination;
    return made;
  });
  bed.db.run("ANALYZE TABLE outbox_messages");
  const std::string url =
      address.scheme == "http" ? address.in(destination).url(std::string{"#secret="} + webhook_secret) : address.url();
  const auto began = Clock::now();
  const Process relay{bed.relay_command(url)};
  bed.wait_until_marked();
  const Drained result{static_cast<double>(count) / seconds_since(began), relay.peak_megabytes()};
  Audit audit;
  for (outbox::Message& message : broker->read(destination)) {
    message.aggregate_id = std::stol(message.payload) % keys;
    audit.add(message);
  }
  require_whole(audit, bed.written());
  return result;
}

inline void brokers_part() {
  constexpr long count = 200'000;
  // Only now, so that they take no time from the other parts.
  for (const char* server : {"rabbitmq", "kafka"}) control_server("start", server);
  heading("Drain 200,000 messages of 256 bytes on 1,000 keys into each broker: relay, bare client (medians of 3)");
  double redis_rate = 0;
  for (const Contest& contest : contests()) {
    std::vector<double> bare;
    std::vector<double> relay;
    double peak = 0;
    for (int run = 0; run < 3; ++run) {
      bare.push_back(bare_rate(contest, count));
      const Drained drained = drain_into(contest, count, bare::window);
      relay.push_back(drained.rate);
      peak = std::max(peak, drained.peak_megabytes);
    }
    const double rate = percentile(relay, 0.5);
    std::string verdict;
    if (redis_rate == 0) {
      redis_rate = rate;
    } else {
      const double share = rate / std::min(percentile(bare, 0.5), redis_rate);
      verdict = ", " + fixed(100 * share) + "% of the bare client or Redis's drain" + target(share >= 0.7, "70%");
    }
    report(contest.name + ", in " + fixed(peak, 1) + " MB",
           fixed(rate) + " msg/s, " + fixed(percentile(bare, 0.5)) + " msg/s" + verdict);
  }

  heading("Other backlogs: 5,000 on one key; 50,000 with a key each; 10,000 of 16 KiB (1 run each, start-up included)");
  for (const Contest& contest : contests()) {
    report(contest.name, fixed(drain_into(contest, 5000, 1).rate) + " msg/s; " +
                             fixed(drain_into(contest, 50'000, 50'000).rate) + " msg/s; " +
                             fixed(drain_into(contest, 10'000, 1000, 16'384).rate) + " msg/s");
  }
}

}  // namespace bench
