#pragma once
// Delayed messages and the inbox, on both databases.
#include <string>
#include <vector>

#include "bench/latency.hpp"

namespace bench {

/// The median, in microseconds, of `count` calls in transactions of 100.
inline std::string time_calls(const auto& db, int count, const std::function<void(int)>& call) {
  std::vector<double> times;
  for (int number = 0; number < count; ++number) {
    if (number % 100 == 0) db.run("BEGIN");
    const auto began = Clock::now();
    call(number);
    times.push_back(seconds_since(began) * 1e6);
    if (number % 100 == 99) db.run("COMMIT");
  }
  return fixed(percentile(times, 0.5)) + " us";
}

inline void time_delays(const std::string& database, const auto& bed) {
  constexpr int count = 50'000;
  heading(database + ": delayed messages and the inbox");
  outbox::OutboxWriter writer{bed.db.get()};
  std::vector<std::string> later;
  report("schedule()",
         time_calls(bed.db, count, [&](int number) { later.push_back(writer.schedule(message(number, ""), 24h)); }));
  report("cancel()",
         time_calls(bed.db, 2000, [&](int number) { writer.cancel(later.at(static_cast<std::size_t>(number))); }));

  time_calls(bed.db, count, [&](int number) { writer.schedule(over_keys(1000)(number + 1), 0s); });
  Stopwatch watch;
  outbox::Relay relay{bed.store, Stopwatch::Publisher{&watch}};
  auto began = Clock::now();
  relay.start();
  await([&] { return relay.stats().delivered >= count; }, "some never came due");
  report("50,000 due at once, beside 48,000 that are not", fixed(count / seconds_since(began)) + " msg/s");
  audit_stream(count);

  Stopwatch::Commits due;
  paced(500, 10ms, [&](int number) {
    bed.db.run("BEGIN");
    due.emplace_back("", Clock::now() + 200ms);
    due.back().first = writer.schedule(message(number, ""), 200ms);
    bed.db.run("COMMIT");
  });
  report("from due to acknowledged, 100 a second", summary(watch.latencies(due)));
  relay.stop();

  outbox::Inbox inbox{bed.db.get()};
  for (const bool first : {true, false}) {
    report(first ? "first_time(), new" : "first_time(), a repeat",
           time_calls(bed.db, first ? count : 2000, [&](int number) {
             require(inbox.first_time("bench", later.at(static_cast<std::size_t>(number))) == first, "the inbox erred");
           }));
  }
  began = Clock::now();
  const auto purged = static_cast<double>(bed.store.purge_inbox(1ms));
  report("purge_inbox()", fixed(purged / seconds_since(began)) + " rows/s");
}

inline void delays_part() {
  time_delays("MySQL", Bed{});
  time_delays("PostgreSQL", PgBed{});
}

}  // namespace bench
