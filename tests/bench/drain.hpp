#pragma once
// Draining a backlog: `outboxctl relay` with its defaults, beside the textbook poller.
#include <functional>
#include <string>
#include <vector>

#include "bench/bed.hpp"
#include "support/proxy.hpp"

namespace bench {

/// Reads 100 rows, publishes them one at a time and marks them with one UPDATE. It is spared the textbook's
/// row locks, and given a cursor, which is unsafe beside writers but keeps it from passing over marked rows.
inline void textbook_poller(const Bed& bed) {
  const Sql db{bed.url};
  const Redis redis;
  for (std::string last = "0";;) {
    outbox::detail::mysql::run(
        db.get(),
        "SELECT id, message_id, aggregate_type, aggregate_id, event_type, payload FROM outbox_messages "
        "FORCE INDEX (PRIMARY) WHERE status = 'PENDING' AND id > " +
            last + " ORDER BY id LIMIT 100",
        "poll");
    const outbox::detail::mysql::Result rows{mysql_store_result(db.get())};
    std::string ids;
    while (MYSQL_ROW row = mysql_fetch_row(rows.get())) {
      redis.call({"XADD", std::string{"outbox.event."} + row[2], "*", "id", row[1], "key", row[3], "type", row[4],
                  "payload", std::string{row[5], mysql_fetch_lengths(rows.get())[5]}, "headers", "{}"});
      last = row[0];
      (ids += ids.empty() ? "" : ",") += last;
    }
    if (ids.empty()) return;
    db.run("UPDATE outbox_messages SET status = 'PUBLISHED', published_at = UTC_TIMESTAMP(6) WHERE id IN (" + ids +
           ")");
  }
}

struct Backlog {
  long count;
  std::function<outbox::Message(long)> make;
  int id_step = 1;
};

struct Drained {
  double rate;  ///< Messages a second, from the start until every row is marked.
  double peak_megabytes;
};

enum class Contender { textbook, relay };

inline Drained drain(Contender contender, const Backlog& backlog) {
  Bed bed;
  bed.db.run("SET auto_increment_increment = " + std::to_string(backlog.id_step));
  bed.fill(backlog.count, backlog.make);
  bed.db.run("ANALYZE TABLE outbox_messages");
  const auto began = Clock::now();
  Drained result{};
  if (contender == Contender::textbook) {
    textbook_poller(bed);
    result.rate = static_cast<double>(backlog.count) / seconds_since(began);
  } else {
    const Process relay{bed.relay_command()};
    bed.wait_until_settled();
    result = {static_cast<double>(backlog.count) / seconds_since(began), relay.peak_megabytes()};
  }
  bed.audit();
  return result;
}

inline auto over_keys(long keys, std::size_t bytes = 256) {
  return [=](long number) { return message(number, keys == 0 ? "" : std::to_string(number % keys), bytes); };
}

inline void drain_part() {
  heading("Drain 500,000 messages of 256 bytes on 1,000 keys, until every row is marked (3 runs each, in turn)");
  const Backlog backlog{500'000, over_keys(1000)};
  std::vector<double> textbook;
  std::vector<double> relay;
  double peak = 0;
  for (int run = 0; run < 3; ++run) {
    textbook.push_back(drain(Contender::textbook, backlog).rate);
    const Drained ours = drain(Contender::relay, backlog);
    relay.push_back(ours.rate);
    peak = std::max(peak, ours.peak_megabytes);
  }
  const auto spread = [](const std::vector<double>& rates) {
    return fixed(percentile(rates, 0.5)) + " msg/s, from " + fixed(percentile(rates, 0)) + " to " +
           fixed(percentile(rates, 1));
  };
  const double ratio = percentile(relay, 0.5) / percentile(textbook, 0.5);
  report("textbook poller, marking 100 at a time", spread(textbook));
  report("outboxctl relay", spread(relay));
  report("ratio of the medians", fixed(ratio, 2) + target(ratio >= 1.5, "1.5 or more"));
  report("the relay's peak memory", fixed(peak, 1) + " MB" + target(peak <= 64, "64 MB"));
}

inline void shapes_part() {
  heading("Drain other backlogs: relay, textbook poller, ratio, the relay's peak memory (1 run each)");
  const auto with_headers = [](long number) {
    outbox::Message made = over_keys(1000)(number);
    made.headers = {{"traceparent", "00-" + std::string(32, 'a') + "-" + std::string(16, 'b') + "-01"},
                    {"tenant", "7"}};
    return made;
  };
  const std::vector<std::pair<std::string, Backlog>> shapes{
      {"1,000 of 256 bytes, start-up included", {1000, over_keys(100)}},
      {"100,000 of 50 bytes", {100'000, over_keys(1000, 50)}},
      {"10,000 of 16 KiB", {10'000, over_keys(1000, 16'384)}},
      {"100,000 with two headers", {100'000, with_headers}},
      {"100,000 with a key each", {100'000, over_keys(100'000)}},
      {"100,000 with no key", {100'000, over_keys(0)}},
      {"100,000 on 10 keys", {100'000, over_keys(10)}},
      {"100,000 on one key", {100'000, over_keys(1)}},
      {"100,000 with ids in steps of 3", {100'000, over_keys(1000), 3}},
  };
  for (const auto& [name, backlog] : shapes) {
    const Drained theirs = drain(Contender::textbook, backlog);
    const Drained ours = drain(Contender::relay, backlog);
    report(name, fixed(ours.rate) + " msg/s, " + fixed(theirs.rate) + " msg/s, " + fixed(ours.rate / theirs.rate, 2) +
                     ", " + fixed(ours.peak_megabytes, 1) + " MB");
  }
}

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
  const double mebibytes = relay.peak_megabytes() / 1.048576;
  report("all arrived; the relay's peak memory", fixed(mebibytes, 1) + " MiB" + target(mebibytes < 256, "256 MiB"));
}

}  // namespace bench
