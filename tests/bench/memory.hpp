#pragma once
// The relay's peak memory, behind a broker that is down and beside a busy binlog.
#include <string>
#include <vector>

#include "bench/bed.hpp"
#include "support/proxy.hpp"

namespace bench {

inline void memory_part() {
  heading("Queue 200,000 messages of 256 bytes and 2,000 of 1 MiB with the broker down, then bring it up");
  Bed bed;
  Proxy broker{redis_server().port};
  broker.set(Proxy::Verdict::cut);
  const Process relay{bed.relay_command(redis_server().at(broker.port()).url())};
  bed.fill(202'000, [](long number) { return over_keys(1000, number % 101 == 0 ? 1U << 20U : 256)(number); });
  broker.set(Proxy::Verdict::pass);
  bed.wait_until_settled();
  bed.audit();
  at_most("all arrived; the relay's peak memory in MiB", relay.peak_megabytes() / 1.048576, 256);
}

inline void flood_part() {
  heading("The peak memory of `outboxctl relay --binlog` while other tables are flooded");
  Bed bed;
  std::vector<std::string> command = bed.relay_command();
  command.emplace_back("--binlog");
  const Process relay{command};
  bed.db.run("CREATE TABLE seed (text BLOB)");
  bed.db.run(
      "INSERT INTO seed SELECT REPEAT('x', 1000) FROM information_schema.columns a, information_schema.columns b LIMIT "
      "1000");
  std::vector<double> peaks;
  for (int table = 1; table <= 2000; ++table) {
    const std::string name = "other_" + std::to_string(table);
    const std::string xid = "'" + name + "'";
    for (const std::string& sql :
         {"CREATE TABLE " + name + " LIKE seed", "XA START " + xid, "INSERT INTO " + name + " SELECT * FROM seed",
          "XA END " + xid, "XA COMMIT " + xid + " ONE PHASE", "DROP TABLE " + name}) {
      bed.db.run(sql);
    }
    if (table != 200 && table != 2000) continue;
    bed.fill(1, [](long number) { return message(number, "1"); });
    bed.wait_until_settled();
    peaks.push_back(relay.peak_megabytes());
  }
  require(!relay.output().contains("polls for now"), "the stream broke");
  report("after 200 MB, and after 2 GB in 2,000 tables",
         fixed(peaks[0], 1) + " MB, " + fixed(peaks[1], 1) + " MB" + target(peaks[1] - peaks[0] < 1, "flat"));
}

}  // namespace bench
