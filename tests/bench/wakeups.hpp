#pragma once
// The ways in which a commit becomes a send: how long each takes, and what it costs the database.
#include <iostream>
#include <optional>
#include <sstream>
#include <string>
#include <thread>

#include "bench/latency.hpp"
#include "bench/sinks.hpp"
#include "support/debezium.hpp"

namespace bench {

/// Plain INSERTs in autocommit, on average `gap` apart. Prints each id with the time of its commit, on a clock that
/// all processes share.
inline void insert_plainly(const std::string& url, int count, Clock::duration gap, std::ostream& out,
                           const std::function<void()>& after_commit) {
  const Sql db{url};
  std::ostringstream lines;
  paced(count, gap, [&](int number) {
    const std::string id = outbox::detail::new_uuid();
    db.run("INSERT INTO outbox_messages (message_id, aggregate_type, aggregate_id, payload) VALUES ('" + id +
           "', 'Order', '" + std::to_string(number % 1000) + "', REPEAT('1', 256))");
    lines << id << ' ' << Clock::now().time_since_epoch().count() << '\n';
    after_commit();
  });
  out << lines.str();
}

class Wakeups {
 public:
  Bed bed;
  Stopwatch watch;

  /// With `notify`, the writer is this process. Otherwise it is another. Returns the median at 500 a second.
  double measure(const std::string& name, const std::function<void()>& notify = {}) {
    write(200, 2ms, notify);
    double busy_load = 0;
    double slow_load = 0;
    const auto busy = load_during(busy_load, 5000, [&] { return write(5000, 2ms, notify); });
    const auto slow = load_during(slow_load, 100, [&] { return write(100, 100ms, notify); });
    std::this_thread::sleep_for(2s);
    load_during(idle_load, 0, [] {
      std::this_thread::sleep_for(10s);
      return std::vector<double>{};
    });
    report(name + ", 500 a second", summary(busy) + ", " + fixed(busy_load) + " statements/s");
    report(name + ", 10 a second", summary(slow) + ", " + fixed(slow_load) + " statements/s");
    report(name + ", idle", fixed(idle_load, 1) + " statements/s");
    return percentile(busy, 0.5);
  }

  /// For the JVMs.
  void warm_up() { write(10'000, 1ms, {}); }

  double idle_load = 0;

 private:
  std::vector<double> write(int count, std::chrono::milliseconds gap, const std::function<void()>& notify) {
    std::stringstream lines;
    if (notify) {
      insert_plainly(bed.url, count, gap, lines, notify);
    } else {
      lines << output_of({program("bench"), "insert", bed.url, std::to_string(count), std::to_string(gap.count())});
    }
    Stopwatch::Commits commits;
    std::string id;
    for (Clock::rep ticks = 0; lines >> id >> ticks;)
      commits.emplace_back(id, Clock::time_point{Clock::duration{ticks}});
    try {
      return watch.latencies(commits);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{error.what() + (", with " + std::to_string(bed.db.pending())) + " pending"};
    }
  }

  /// Statements a second that the server saw, apart from the `inserts`.
  std::vector<double> load_during(double& load, int inserts, const std::function<std::vector<double>()>& action) const {
    const auto statements = [&] {
      outbox::detail::mysql::run(bed.db.get(), "SHOW GLOBAL STATUS LIKE 'Questions'", "count statements");
      const outbox::detail::mysql::Result result{mysql_store_result(bed.db.get())};
      return std::stod(mysql_fetch_row(result.get())[1]);
    };
    const double before = statements();
    const auto began = Clock::now();
    auto latencies = action();
    load = (statements() - before - inserts - 1) / seconds_since(began);
    return latencies;
  }
};

/// Notes each record of the outbox's topic as a consumer gets it.
inline std::jthread consume_into(Stopwatch& watch) {
  return std::jthread{[&](const std::stop_token& stop) {
    // As `confirm` does, it starts anew after a fault, which a cluster that has never had a group may give.
    while (!stop.stop_requested()) {
      outbox::detail::kafka::Reader reader{
          {{"bootstrap.servers", kafka_host()}, {"socket.nagle.disable", "true"}}, outbox::detail::new_uuid(), stream};
      std::string fault = reader.discover(10s) && reader.any_topic() ? "" : "no topic";
      for (; fault.empty() && !stop.stop_requested(); fault = reader.take_fault()) {
        if (const auto record = reader.next(50ms))
          watch.acknowledge(std::string{outbox::detail::kafka::header_of(*record, "id").value_or("")});
      }
      if (!fault.empty()) report("the consumer starts anew", fault);
    }
  }};
}

inline void wakeups_part() {
  heading("A plain INSERT's commit to Redis's acknowledgement, and the relay's load on the database");
  const auto to_redis = [](const std::string& name, bool binlog, bool notify) {
    Wakeups run;
    outbox::Relay relay{outbox::MySqlStore{run.bed.url, {.binlog = binlog}}, Stopwatch::Publisher{&run.watch}};
    relay.start();
    const double median = notify ? run.measure(name, [&] { relay.notify(); }) : run.measure(name);
    return std::pair{median, run.idle_load};
  };
  to_redis("polling", false, false);
  const double notified = to_redis("notify()", false, true).first;
  const auto [triggered, idle_load] = to_redis("binlog", true, false);
  report("binlog against notify(), at the median",
         fixed(triggered / notified, 2) + target(triggered <= 1.5 * notified, "1.5 or less"));
  report("binlog while idle", fixed(idle_load, 1) + " statements/s" + target(idle_load <= 3, "3"));

  heading("The same to a Kafka consumer");
  kafka_sink();
  {
    Wakeups run;
    const std::jthread consumer = consume_into(run.watch);
    const Process relay{
        {program("outboxctl"), "relay", "--binlog", "--db", run.bed.url, "--to", server_address("kafka").url()}};
    run.warm_up();
    run.measure("binlog");
  }
  Wakeups run;
  const std::jthread consumer = consume_into(run.watch);
  const Debezium debezium{mysql_server().in("bench")};
  const Process confirm{
      {program("outboxctl"), "confirm", "--db", run.bed.url, "--from", server_address("kafka").url()}};
  run.warm_up();
  run.measure("Debezium with confirm");
}

}  // namespace bench
