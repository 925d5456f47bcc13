#pragma once
// Retention, dashboards and the repair commands, on large tables and beside writers.
#include <atomic>
#include <future>
#include <outbox/dashboard.hpp>
#include <string>
#include <vector>

#include "bench/drain.hpp"
#include "bench/latency.hpp"
#include "support/http_client.hpp"

namespace bench {

/// Adds rows of 256 bytes that were created, and published if they are, `days` ago.
inline void add_rows(const Bed& bed, long thousands, const std::string& status, int days) {
  const std::string then = "UTC_TIMESTAMP(6) - INTERVAL " + std::to_string(days) + " DAY";
  const std::string insert =
      "INSERT INTO outbox_messages (aggregate_type, aggregate_id, status, created_at, published_at, payload) WITH "
      "RECURSIVE n (i) AS "
      "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT 'Kept', i, '" +
      status + "', " + then + ", " + then + ", REPEAT('x', 256) FROM n";
  for (long i = 0; i < thousands; ++i) bed.db.run(insert);
}

/// Commits `each` messages at a time, at REPEATABLE READ, while `go_on` holds. Gives the slowest commit in ms. A
/// deadlock or a lock timeout throws.
inline double write_while(const Bed& bed, const std::string& key, std::size_t each, Clock::duration gap,
                          const std::function<bool()>& go_on) {
  const Sql db{bed.url};
  db.run("SET innodb_lock_wait_timeout = 1");
  double slowest = 0;
  for (auto next = Clock::now(); go_on(); std::this_thread::sleep_until(next += gap)) {
    const auto began = Clock::now();
    db.commit(std::vector(each, message(1, key)));
    slowest = std::max(slowest, 1000 * seconds_since(began));
  }
  return slowest;
}

inline void retention_runs() {
  const auto redis = [] { return outbox::RedisPublisher{redis_server().url()}; };
  {
    const Bed bed;
    outbox::Relay relay{bed.store, redis(), {.retention = 1ms}};
    relay.start();
    const auto began = Clock::now();
    std::vector<std::future<double>> writers(8);
    for (auto& writer : writers) {
      writer = std::async(std::launch::async,
                          [&] { return write_while(bed, "", 1, 0ms, [&] { return seconds_since(began) < 60; }); });
    }
    double slowest = 0;
    for (auto& writer : writers) slowest = std::max(slowest, writer.get());
    report("8 writers for 60 s, purged up to the newest row",
           std::to_string(relay.stats().delivered) + " messages, no deadlock or lock timeout, slowest commit " +
               fixed(slowest) + " ms");
  }
  {
    const Bed bed;
    outbox::Relay relay{bed.store, redis(), {.retention = 10s}};
    relay.start();
    const auto began = Clock::now();
    auto writer = std::async(
        std::launch::async, [&] { return write_while(bed, "", 20, 10ms, [&] { return seconds_since(began) < 120; }); });
    long most = 0;
    while (writer.wait_for(500ms) == std::future_status::timeout) most = std::max(most, bed.db.count());
    writer.get();
    report("2,000 a second for 120 s, kept for 10 s", std::to_string(relay.stats().delivered) + " messages, at most " +
                                                          std::to_string(most) + " rows" +
                                                          target(most < 60'000, "60,000"));
  }
  const Bed bed;
  bed.redis.call({"SET", "outbox.event.Kept", "not a stream"});
  add_rows(bed, 1, "PENDING", 30);
  bed.db.run("DELETE FROM outbox_messages WHERE id > 100");
  add_rows(bed, 1000, "PUBLISHED", 30);
  const std::string last = "id = " + bed.db.value("SELECT MAX(id) FROM outbox_messages");
  std::vector<outbox::Relay<outbox::RedisPublisher>> relays;
  for (int i = 0; i < 5; ++i) relays.emplace_back(bed.store, redis(), outbox::RelayOptions{.log = {}}).start();
  const auto began = Clock::now();
  const double slowest =
      write_while(bed, "", 1, 5ms, [&] { return bed.db.count(last) == 1 && seconds_since(began) < 600; });
  const double seconds = seconds_since(began);
  const bool exact = bed.db.count("aggregate_type = 'Kept'") == 100 &&
                     bed.db.count("aggregate_type = 'Kept' AND status = 'PENDING'") == 100;
  report("5 relays, 1,000,000 expired rows, 200 a second", "gone in " + fixed(seconds) + " s, slowest commit " +
                                                               fixed(slowest) + " ms" +
                                                               target(exact && slowest < 1000, "only those, 1 s"));
}

inline void dashboard_runs() {
  Bed bed;
  add_rows(bed, 2000, "PUBLISHED", 1);
  bed.db.run("ANALYZE TABLE outbox_messages");
  std::array<std::vector<double>, 2> rates;
  std::atomic<double> slowest = 0;
  for (std::size_t run = 0; run < 6; ++run) {
    constexpr long count = 200'000;
    bed.fill(count, over_keys(1000));
    outbox::Relay relay{bed.store, outbox::RedisPublisher{redis_server().url()}};
    const auto page = outbox::dashboard(relay, {.listen = "0"});
    std::vector<std::jthread> viewers(10 * (run % 2));
    for (std::jthread& viewer : viewers) {
      viewer = std::jthread{[&](const std::stop_token& stop) {
        do {
          // A whole reload, which is more than a page does by itself.
          for (const char* path : {"", "chart.js", "api/status", "api/messages?limit=15"}) {
            const auto began = Clock::now();
            const double seconds = http("GET", page.url() + path).status == 200 ? seconds_since(began) : 1e9;
            slowest = std::max(slowest.load(), seconds);
          }
        } while (outbox::detail::sleep_for(2s, stop));
      }};
    }
    const auto began = Clock::now();
    relay.start();
    await([&] { return relay.stats().delivered >= count; }, "the outbox did not drain");
    rates.at(run % 2).push_back(count / seconds_since(began));
    bed.wait_until_settled();
  }
  bed.audit();
  const double share = percentile(rates[1], 0.5) / percentile(rates[0], 0.5);
  report("2,000,000 kept, 10 dashboards: slowest answer", fixed(1000 * slowest) + " ms" + target(slowest < 1, "1 s"));
  report("a drain with them and without (medians of 3)", fixed(percentile(rates[1], 0.5)) + " msg/s, " +
                                                             fixed(percentile(rates[0], 0.5)) + " msg/s" +
                                                             target(share > 0.9, "within 10%"));

  outbox::Operations operations{bed.store};
  const auto timed = [](const std::string& name, const auto& call) {
    const auto began = Clock::now();
    call();
    report(name, fixed(seconds_since(began), 2) + " s");
  };
  timed("search all 3,200,000 rows for a message id", [&] { operations.show({.message_id = "none"}); });
  const std::int64_t first = operations.list({}, {.limit = 1, .from_id = 1}).messages.at(0).id;
  bed.redis.call({"SET", "outbox.event.Kept", "not a stream"});
  Stopwatch watch;
  outbox::Relay relay{outbox::MySqlStore{bed.url, {.binlog = true}},
                      Stopwatch::Publisher{&watch},
                      {.retry = {.initial = 1h, .cap = 1h}, .log = {}}};
  operations.replay({.ids = {first}});
  relay.start();
  const std::string behind =
      bed.db.commit({{.aggregate_type = "Kept", .aggregate_id = 1, .destination = "behind"}}).at(0);
  std::this_thread::sleep_for(7s);
  const auto began = Clock::now();
  operations.skip({.ids = {first}});
  const double obeyed = watch.latencies({{behind, began}}).at(0);
  report("from skip until its key flows, binlog-triggered",
         fixed(obeyed) + " ms" + target(obeyed > 0 && obeyed < 1000, "1 s"));
  relay.stop();
  timed("replay 1,200,000 of them", [&] { operations.replay({.aggregate_type = "Order"}); });
  timed("status with those pending", [&] { operations.status(); });

  bed.db.run(
      "CREATE TABLE theirs (PRIMARY KEY (id)) SELECT id, aggregate_type, aggregate_id, payload FROM outbox_messages "
      "LIMIT 100000");
  timed("adopt 100,000", [&] { operations.adopt({.from = "theirs", .pending = {"*"}}); });
}

inline void operations_part() {
  heading("Retention, dashboards and repairs, on MySQL");
  retention_runs();
  dashboard_runs();
}

}  // namespace bench
