#pragma once
// Whether a drain and a single message slow down with the size of the backlog, of the table, or of its history.
#include <string>
#include <thread>

#include "bench/drain.hpp"
#include "bench/latency.hpp"

namespace bench {

struct Fitness {
  Drains drains;
  Runs p50;
  Runs p99;

  /// At 500 a second with notify().
  void time_messages(const Bed& bed, Stopwatch& watch, outbox::Relay<Stopwatch::Publisher>& relay) {
    const auto commit = [&](const outbox::Message& one) {
      std::string id = bed.db.commit({one}).front();
      relay.notify();
      return id;
    };
    watch.measure(commit, 100, 2ms);
    for (int run = 0; run < runs(); ++run) {
      const auto latencies = watch.measure(commit, 2500, 2ms);
      p50.push_back(percentile(latencies, 0.5));
      p99.push_back(percentile(latencies, 0.99));
    }
  }

  void time_messages(const Bed& bed) {
    Stopwatch watch;
    outbox::Relay relay{bed.store, Stopwatch::Publisher{&watch}};
    relay.start();
    time_messages(bed, watch, relay);
  }

  void time_drains(Bed& bed) {
    for (int run = 0; run < runs(); ++run)
      fill_and_drain(bed, sized(300'000), over_keys(1000), redis_sink, Until::settled, drains);
  }

  void print(const std::string& name) const {
    report(name + ": drain", drains.text());
    report(name + ": p50, p99", p50.text("ms", 2) + ", " + p99.text("ms", 2));
  }

  void compare(const std::string& name, const Fitness& fresh) const {
    print(name);
    at_most("  drain time against a fresh table", fresh.drains.rate.median() / drains.rate.median(), 1.3);
    at_most("  p50 against a fresh table", p50.median() / fresh.p50.median(), 1.3);
    at_most("  p99 against a fresh table", p99.median() / fresh.p99.median(), 1.3);
  }
};

inline Fitness on_a_fresh_table() {
  Fitness fresh;
  Bed bed;
  fresh.time_messages(bed);
  fresh.time_drains(bed);
  fresh.print("a fresh table");
  return fresh;
}

inline void scale_part() {
  heading("Ten times the backlog (1 run each), and then those rows kept (drains of 300,000)");
  const Fitness fresh = on_a_fresh_table();
  Drains usual;
  {
    Bed bed;
    fill_and_drain(bed, sized(1'000'000), over_keys(1000), redis_sink, Until::recorded, usual);
  }
  Bed bed;
  Drains tenfold;
  fill_and_drain(bed, sized(10'000'000), over_keys(1000), redis_sink, Until::settled, tenfold);
  report(std::to_string(sized(1'000'000)) + " messages", usual.text());
  report(std::to_string(sized(10'000'000)) + " messages", tenfold.text());
  report("  until every row is marked", tenfold.settled_rate.text("msg/s"));
  at_most("  time a message against the smaller", usual.rate.median() / tenfold.rate.median(), 1.3);
  Fitness kept;
  bed.flush();
  kept.time_messages(bed);
  kept.time_drains(bed);
  kept.compare("with those kept", fresh);
}

inline void snapshot_part() {
  heading("Another connection holds a snapshot open while 500 messages a second flow for 10 minutes");
  const Fitness fresh = on_a_fresh_table();
  Bed bed;
  const Sql reader{bed.url};
  reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  Fitness held;
  {
    Stopwatch watch;
    outbox::Relay relay{bed.store, Stopwatch::Publisher{&watch}};
    relay.start();
    watch.measure(bed.db, static_cast<int>(sized(300'000)), 2ms);
    held.time_messages(bed, watch, relay);
  }
  held.time_drains(bed);
  require(reader.count() == 0, "the snapshot was not held");
  held.compare("under the snapshot", fresh);
}

}  // namespace bench
