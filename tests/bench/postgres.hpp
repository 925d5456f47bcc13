#pragma once
// PostgreSQL: draining, latency and writing, directly and through PgBouncer.
#include <string>
#include <vector>

#include "bench/backlog.hpp"
#include "bench/latency.hpp"
#include "bench/write.hpp"
#include "support/postgres.hpp"

namespace bench {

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
  against_the_limit<OnPostgres>();
  {
    PgBed bed;
    bed.fill(sized(500'000), over_keys(1000));
    Drains pooled;
    drain(bed, bed.written(), redis_sink(), Until::settled, pooled, server_address("pgbouncer").in("bench").url());
    report("half as many through PgBouncer (1 run)", pooled.text());
  }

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
