#pragma once
// The latency of healthy messages while many rows are refused.
#include <string>

#include "bench/latency.hpp"

namespace bench {

/// `id_step` above 1 puts a gap after every refused row, as rollbacks and published rows between them would.
inline void behind_refused_rows(const std::string& layout, int id_step, long keys) {
  constexpr long refused = 100'000;
  Bed bed;
  bed.redis.call({"SET", "not-a-stream", ""});
  bed.db.run("SET auto_increment_increment = " + std::to_string(id_step));
  bed.fill(refused, [&](long number) {
    outbox::Message made = message(number, std::to_string(number % keys));
    made.destination = "not-a-stream";
    return made;
  });
  Stopwatch watch;
  outbox::Relay relay{bed.store, Stopwatch::Publisher{&watch}, {.log = {}}};
  relay.start();
  // The relay takes three batches to be on their way, and leaves those unshelved.
  const auto unshelved = static_cast<long>(3 * outbox::RelayOptions{}.max_batch_messages);
  await([&] { return relay.stats().pending == refused && bed.db.count("NOT shelved") <= unshelved; },
        "the rows were not all refused");
  const auto before = relay.stats().refused;
  const auto latencies = watch.measure(bed.db, 300, 100ms);
  report(layout, summary(latencies) + ", beside " + std::to_string(relay.stats().refused - before) + " retries" +
                     target(percentile(latencies, 1) < 100, "100 ms"));
}

inline void blocked_part() {
  heading("A healthy message, polled for, while 100,000 rows wait that Redis refuses (300 messages in 30 s)");
  behind_refused_rows("a key each, side by side", 1, 100'000);
  behind_refused_rows("a key each, an id gap after every row", 2, 100'000);
  behind_refused_rows("10 keys, an id gap after every row", 2, 10);
}

}  // namespace bench
