#pragma once
// PostgreSQL: draining, latency and writing, directly and through PgBouncer.
#include <string>
#include <vector>

#include "bench/drain.hpp"
#include "bench/latency.hpp"
#include "bench/write.hpp"
#include "support/postgres.hpp"

namespace bench {

/// Starts it and its pooler, once.
inline void need_postgres() {
  [[maybe_unused]] static const bool started = [] {
    for (const char* server : {"postgres", "pgbouncer"}) control_server("start", server);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs between the parts.
    return setenv("OUTBOX_TEST_POSTGRES", server_address("postgres").url().c_str(), 1) == 0;
  }();
}

struct PgBed {
  PgDatabase database;
  std::string url = database.address.url();
  outbox::PostgresStore store{url};
  Pg db{url};

  PgBed() {
    store.migrate();
    Redis{}.call({"FLUSHALL"});
  }
};

inline Drained drain_postgres(const Backlog& backlog, const std::string& server = "postgres") {
  const PgBed bed;
  for (long first = 1; first <= backlog.count; first += 1000) {
    std::vector<outbox::Message> batch;
    for (long number = first; number < first + 1000 && number <= backlog.count; ++number)
      batch.push_back(backlog.make(number));
    bed.db.commit(batch);
  }
  const std::string url = server_address(server).in(bed.database.name).url();
  const Redis redis;
  const auto began = Clock::now();
  const Process relay{{program("outboxctl"), "relay", "--db", url, "--to", redis_server().url()}};
  const auto marked = [&] {
    return bed.db.value("SELECT status FROM outbox_messages ORDER BY id DESC LIMIT 1") == "PUBLISHED";
  };
  if (!eventually([&] { return redis.length(stream) >= backlog.count && marked() && bed.db.pending() == 0; }, 20min)) {
    throw std::runtime_error{"the outbox did not drain"};
  }
  const Drained result{static_cast<double>(backlog.count) / seconds_since(began), relay.peak_megabytes()};
  Audit audit;
  redis.for_each(stream, [&](const outbox::Delivery& entry) { audit.add(entry); });
  require_whole(audit, backlog.count);
  return result;
}

inline void postgres_latency(const std::string& name, bool listens, bool notifies) {
  const PgBed bed;
  const outbox::PostgresStore store{bed.url, {.listen_notify = listens}};
  store.migrate();
  Stopwatch watch;
  outbox::Relay relay{store, Stopwatch::Publisher{&watch}};
  relay.start();
  std::this_thread::sleep_for(1s);
  const auto commit = [&](const outbox::Message& one) {
    std::string id = bed.db.commit({one}).front();
    if (notifies) relay.notify();
    return id;
  };
  report(name + ", 500 a second", summary(watch.measure(commit, 5000, 2ms)));
  report(name + ", 10 a second", summary(watch.measure(commit, 50, 100ms)));
}

inline void postgres_part() {
  need_postgres();
  heading("PostgreSQL " + Pg{postgres_server().url()}.value("SHOW server_version") + ": drain into Redis (1 run each)");
  const auto show = [](const std::string& name, const Drained& drained) {
    report(name, fixed(drained.rate) + " msg/s, " + fixed(drained.peak_megabytes, 1) + " MB");
  };
  show("500,000 of 256 bytes on 1,000 keys", drain_postgres({500'000, over_keys(1000)}));
  show("the same through PgBouncer", drain_postgres({500'000, over_keys(1000)}, "pgbouncer"));
  show("1,000, start-up included", drain_postgres({1000, over_keys(100)}));
  show("100,000 on one key", drain_postgres({100'000, over_keys(1)}));
  show("10,000 of 16 KiB", drain_postgres({10'000, over_keys(1000, 16'384)}));

  heading("PostgreSQL: commit to acknowledgement");
  postgres_latency("polling", false, false);
  postgres_latency("notify()", false, true);
  postgres_latency("listen_notify", true, false);

  heading("PostgreSQL: median time inside a transaction, COMMIT left out: write(), hand-written INSERTs");
  const PgBed bed;
  time_writes(bed.db, [&](const outbox::Message& one) {
    const std::array values{one.payload.data()};
    const std::array lengths{static_cast<int>(one.payload.size())};
    const std::array binary{1};
    const outbox::detail::postgres::Result result{
        PQexecParams(bed.db.get(),
                     "INSERT INTO outbox_messages (aggregate_type, aggregate_id, event_type, payload) VALUES ('Order', "
                     "'1', 'OrderCreated', $1)",
                     1, nullptr, values.data(), lengths.data(), binary.data(), 0)};
    if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) throw std::runtime_error{PQerrorMessage(bed.db.get())};
  });
}

}  // namespace bench
