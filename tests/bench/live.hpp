#pragma once
// Us and the peers beside a service that is writing: how soon a message arrives, and what it costs the service.
#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/latency.hpp"
#include "bench/peers.hpp"

namespace bench {

enum class Deliverer {
  nobody,
  notify,
  binlog,
  polling,
  debezium,
  watermill_offsets,
  watermill_queue,
  watermill_idling
};

/// A service with one of them at work on its outbox, delivering to Redis.
class Service {
 public:
  explicit Service(Deliverer deliverer) : deliverer_{deliverer} {
    if (deliverer == Deliverer::notify) {
      embedded_.emplace(bed_.store, outbox::RedisPublisher{redis_server().url()}).start();
    } else if (deliverer == Deliverer::debezium) {
      process_ = std::move(warm_debezium(bed_, {redis_sink()}).front());
    } else if (deliverer >= Deliverer::watermill_offsets) {
      // Three statements every 75 ms are as many as we send when idle.
      process_ = watermill_.emplace(deliverer == Deliverer::watermill_offsets ? "offsets" : "queue")
                     .start(redis_sink(), deliverer == Deliverer::watermill_idling ? "75ms" : "1ms");
    } else if (deliverer != Deliverer::nobody) {
      std::vector<std::string> command = bed_.relay_command();
      if (deliverer == Deliverer::binlog) command.emplace_back("--binlog");
      process_ = std::make_unique<Process>(command);
    }
    Sql{url()}.run("CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, customer INT, total DECIMAL(10, 2))");
  }

  [[nodiscard]] std::string url() const { return watermill_ ? watermill_->address.url() : bed_.url; }

  /// Commits an order with its message, and returns that message's id.
  std::string place_order(const Sql& db, const outbox::Message& one) {
    db.run("BEGIN");
    db.run("INSERT INTO orders (customer, total) VALUES (7, 42.5)");
    std::string id = watermill_ ? watermill_->write(db, {one}) : outbox::OutboxWriter{db.get()}.write(one);
    db.run("COMMIT");
    return id;
  }
  void notify() {
    if (embedded_) embedded_->notify();
  }

  /// In ms, from the return of COMMIT until a consumer that waits on the stream has it, at 500 a second.
  std::vector<double> latencies() {
    const Sink sink = redis_sink();
    Stopwatch watch;
    const std::jthread consumer = read_stream_into(watch);
    const Sql db{url()};
    const int warm_up = deliverer_ == Deliverer::debezium ? 4000 : 500;
    const int count = warm_up + static_cast<int>(sized(5000));
    Stopwatch::Commits commits;
    paced(count, 2ms, [&](int number) {
      std::string id = place_order(db, over_keys(1000)(number));
      if (number > warm_up) commits.emplace_back(std::move(id), Clock::now());
      notify();
    });
    auto latencies = watch.latencies(commits);
    sink.audit(count);
    return latencies;
  }

  struct Rush {
    double commits_per_second;
    double most_behind;  ///< The largest backlog, in messages.
  };

  /// 16 writers commit as fast as they can.
  Rush rush() {
    const Sink sink = redis_sink();
    std::atomic<long> committed = 0;
    const auto began = Clock::now();
    const auto end = began + (quick() ? 5s : 12s);
    std::vector<std::future<void>> writers;
    writers.reserve(16);
    for (long writer = 0; writer < 16; ++writer) {
      writers.push_back(std::async(std::launch::async, [&, writer] {
        const Sql db{url()};
        for (long number = 1; Clock::now() < end; ++number, ++committed) {
          place_order(db, message(number, std::to_string(writer * 100 + number % 60)));
          notify();
        }
      }));
    }
    long most_behind = 0;
    for (; Clock::now() < end; std::this_thread::sleep_for(250ms)) {
      const long so_far = committed;
      most_behind = std::max(most_behind, so_far - sink.length());
    }
    for (auto& writer : writers) writer.get();
    const double rate = static_cast<double>(committed) / seconds_since(began);
    if (deliverer_ != Deliverer::nobody) {
      require(eventually([&] { return sink.length() >= committed; }), "messages of the 16 writers are missing");
      sink.audit(committed);
    }
    return {rate, static_cast<double>(most_behind)};
  }

 private:
  Deliverer deliverer_;
  Bed bed_;
  std::optional<WatermillBed> watermill_;
  std::optional<outbox::Relay<outbox::RedisPublisher>> embedded_;
  std::unique_ptr<Process> process_;
};

inline void live_part() {
  struct Entry {
    const char* name;
    Deliverer deliverer;
    Runs p50;
    Runs p99;
    Runs commits;
    Runs behind;
  };
  const auto entry = [](const char* name, Deliverer deliverer) { return Entry{name, deliverer, {}, {}, {}, {}}; };
  std::array entries{entry("notify()", Deliverer::notify),
                     entry("binlog", Deliverer::binlog),
                     entry("polling", Deliverer::polling),
                     entry("Debezium", Deliverer::debezium),
                     entry("Watermill, queue, every 1 ms", Deliverer::watermill_queue),
                     entry("Watermill, queue, at our idle query rate", Deliverer::watermill_idling),
                     entry("Watermill, offsets, every 1 ms", Deliverer::watermill_offsets),
                     entry("nobody delivers", Deliverer::nobody)};
  for (int run = 0; run < runs(); ++run) {
    for (Entry& one : entries) {
      Service service{one.deliverer};
      if (one.deliverer != Deliverer::nobody) {
        const auto latencies = service.latencies();
        one.p50.push_back(percentile(latencies, 0.5));
        one.p99.push_back(percentile(latencies, 0.99));
      }
      // It would fail the audit.
      if (one.deliverer == Deliverer::watermill_offsets) continue;
      const auto [commits, behind] = service.rush();
      one.commits.push_back(commits);
      one.behind.push_back(behind);
    }
  }
  const std::span ours{entries.data(), 3};
  const std::span peers{&entries[3], 4};
  const auto of_peers = [&](Runs Entry::* figure) {
    std::vector<double> medians;
    for (const Entry& peer : peers) {
      if (!(peer.*figure).empty()) medians.push_back((peer.*figure).median());
    }
    return std::ranges::minmax(medians);
  };

  heading("From COMMIT to a consumer of the Redis stream, at 500 a second: p50, p99");
  for (const Entry& one : std::span{entries}.first(7))
    report(one.name, one.p50.text("ms", 2) + ", " + one.p99.text("ms", 2));
  for (const Entry& one : ours.first(2)) {
    at_most(one.name + std::string{": p50 against the best peer"}, one.p50.median() / of_peers(&Entry::p50).min, 0.5);
    at_most(one.name + std::string{": p99 against the best peer"}, one.p99.median() / of_peers(&Entry::p99).min, 0.5);
  }
  at_most("polling: p99 in ms", ours[2].p99.median(), 20);
  at_most("polling: p99 against Watermill at that rate", ours[2].p99.median() / peers[2].p99.median(), 1);

  heading("16 writers that commit an order and a message as fast as they can: commits, the largest backlog");
  for (const Entry& one : entries) {
    if (!one.commits.empty()) report(one.name, one.commits.text("a second") + ", " + one.behind.text("messages"));
  }
  for (const Entry& one : ours) {
    at_least(one.name + std::string{": commits against the best peer"},
             one.commits.median() / of_peers(&Entry::commits).max, 1);
    at_most(one.name + std::string{": the largest backlog in seconds"},
            percentile(one.behind, 1) / one.commits.median(), 0.25);
  }
}

}  // namespace bench
