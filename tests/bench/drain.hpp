#pragma once
// Draining a backlog with `outboxctl relay` and its defaults.
#include <string>
#include <vector>

#include "bench/sinks.hpp"

namespace bench {

/// What one contender's runs came to.
struct Drains {
  Runs rate;          ///< Messages a second. Ours is from the start of the process until its progress is durable.
  Runs settled_rate;  ///< Until every row is marked too.
  Runs cpu;           ///< Microseconds a message, until its work is over.
  Runs megabytes;

  [[nodiscard]] std::string text() const {
    return rate.text("msg/s") +
           (cpu.empty() ? "" : ", " + cpu.text("us", 1) + ", " + fixed(percentile(megabytes, 1)) + " MB");
  }
};

enum class Until { recorded, settled };

/// Adds an audited run, for the last `count` messages of `bed`, to `drains`.
inline void drain(const auto& bed, long count, const Sink& sink, Until until, Drains& drains,
                  const std::string& database_url = "") {
  {
    const auto began = Clock::now();
    const Process relay{
        {program("outboxctl"), "relay", "--db", database_url.empty() ? bed.url : database_url, "--to", sink.url()}};
    // As for a peer, the broker is asked meanwhile. The database's answers would cost a few percent of the drain.
    if (sink.length) await([&] { return sink.length() >= count; }, "the outbox did not drain");
    bed.wait_until_recorded();
    drains.rate.push_back(static_cast<double>(count) / seconds_since(began));
    if (until == Until::settled) {
      bed.wait_until_settled();
      drains.settled_rate.push_back(static_cast<double>(count) / seconds_since(began));
    }
    drains.cpu.push_back(relay.cpu_seconds() * 1e6 / static_cast<double>(count));
    drains.megabytes.push_back(relay.peak_megabytes());
  }
  // The relay was killed, and the next is not to wait for its lease.
  bed.db.run("UPDATE outbox_messages_state SET lease_holder = NULL, lease_expires_at = NULL");
  require(until == Until::settled ? bed.db.pending() == 0 : outbox::Operations{bed.store}.status().pending == 0,
          "rows are still pending");
  sink.audit(count);
}

inline void fill_and_drain(auto& bed, long count, const Maker& make, MakeSink sink, Until until, Drains& drains) {
  bed.fill(count, make);
  bed.flush();
  drain(bed, count, sink(), until, drains);
}

}  // namespace bench
