#pragma once
// How long a healthy message takes while 100,000 rows wait for a route, or a customer, that is in trouble.
#include <outbox/kafka.hpp>
#include <outbox/rabbitmq.hpp>
#include <string>
#include <thread>

#include "bench/latency.hpp"
#include "support/brokers/webhook.hpp"
#include "support/proxy.hpp"

namespace bench {

inline void beside_troubled_rows(const std::string& name, long keys, Stopwatch& watch, outbox::AnyPublisher publisher) {
  constexpr long waiting = 100'000;
  Bed bed;
  bed.fill(waiting, [&](long number) {
    outbox::Message made = message(number, std::to_string(number % keys));
    made.destination = "trouble";
    return made;
  });
  outbox::Relay relay{bed.store, std::move(publisher), {.stop_deadline = 1s, .log = {}}};
  relay.start();
  // This one is behind all the rows, which a relay that has just started must read first.
  const double first = watch.measure(bed.db, 1, 1ms).front();
  const auto latencies = watch.measure(bed.db, 400, 50ms);
  require(bed.db.pending() >= waiting / 2, "the rows did not wait");
  report(name, summary(latencies) + target(percentile(latencies, 1) < 100, "100 ms") + "; from a cold start " +
                   fixed(first) + " ms");
}

inline void routes_part() {
  heading("A healthy message, polled for, while 100,000 rows wait for another route (400 messages in 20 s)");
  Proxy down{redis_server().port};
  Proxy silent{redis_server().port};
  down.set(Proxy::Verdict::cut);
  silent.set(Proxy::Verdict::swallow);
  const auto at = [](const std::string& scheme, const Proxy& proxy) {
    return scheme + "://127.0.0.1:" + std::to_string(proxy.port());
  };
  const auto beside = [](const std::string& name, long keys, outbox::AnyPublisher troubled) {
    Stopwatch watch;
    beside_troubled_rows(name, keys, watch,
                         outbox::Router{}.add("trouble", std::move(troubled)).add("*", Stopwatch::Publisher{&watch}));
  };
  beside("Redis is down, 1,000 keys", 1000, outbox::RedisPublisher{at("redis", down)});
  beside("RabbitMQ is silent, a key each", 100'000, outbox::RabbitMqPublisher{at("amqp", silent)});
  beside("Kafka is down, 10 keys", 10, outbox::KafkaPublisher{at("kafka", down)});
  beside("a webhook is silent, a key each", 100'000, outbox::WebhookPublisher{at("http", silent)});

  heading("The same for a healthy customer, on the one webhook route");
  const auto customers = [](const std::string& name, long keys, const std::string& troubled) {
    Stopwatch watch;
    HttpServer healthy;
    healthy.answer_with([&](const HttpRequest& request) {
      watch.acknowledge(request.headers.at("webhook-id"));
      return HttpResponse{};
    });
    const auto resolve = [&](const std::string& to) {
      return outbox::Webhook{to == "trouble" ? troubled : healthy.address().url()};
    };
    beside_troubled_rows(name, keys, watch, outbox::WebhookPublisher{resolve});
  };
  HttpServer slow;
  slow.answer_with([](const HttpRequest& /*request*/) {
    std::this_thread::sleep_for(200ms);
    return HttpResponse{};
  });
  customers("another is down, a key each", 100'000, at("http", down));
  customers("another is silent, a key each", 100'000, at("http", silent));
  customers("another is silent, 10 keys", 10, at("http", silent));
  customers("another takes 200 ms, 1,000 keys", 1000, slow.address().url());
  customers("another takes 200 ms, 30 keys", 30, slow.address().url());
}

}  // namespace bench
