#pragma once
// What every part of the benchmark starts from: an empty outbox, and messages that can be audited.
#include <cstddef>
#include <functional>
#include <outbox/operations.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/report.hpp"
#include "support/audit.hpp"
#include "support/postgres.hpp"
#include "support/servers.hpp"
#include "support/waiting.hpp"

namespace bench {

using namespace support;

inline constexpr const char* stream = "outbox.event.Order";

/// The payload starts with `number` and the key, for the audit.
inline outbox::Message message(long number, const std::string& key, std::size_t bytes = 256) {
  std::string payload = std::to_string(number) + ":" + key + ":";
  payload.resize(bytes, ' ');
  return {.aggregate_type = "Order", .aggregate_id = key, .event_type = "OrderCreated", .payload = std::move(payload)};
}

using Maker = std::function<outbox::Message(long number)>;

inline Maker over_keys(long keys, std::size_t bytes = 256) {
  return [=](long number) { return message(number, keys == 0 ? "" : std::to_string(number % keys), bytes); };
}

inline void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error{complaint};
}

inline void require_whole(const Audit& audit, long written) {
  require(std::cmp_equal(audit.distinct, written) && audit.repeats == 0 && audit.out_of_order == 0,
          "the audit found " + std::to_string(audit.distinct) + " of " + std::to_string(written) + ", " +
              std::to_string(audit.repeats) + " repeats and " + std::to_string(audit.out_of_order) + " out of order");
}

inline void audit_stream(long written) {
  Audit audit;
  Redis{}.for_each(stream, [&](const outbox::Delivery& entry) { audit.add(entry); });
  require_whole(audit, written);
}

/// Asks ever more seldom, since each question takes time from the contender, and is late by at most a hundredth.
inline void await(const std::function<bool()>& condition, const std::string& complaint) {
  for (const auto began = Clock::now(); !condition();) {
    require(Clock::now() - began < 20min, complaint);
    std::this_thread::sleep_for(std::max<Clock::duration>(1ms, (Clock::now() - began) / 100));
  }
}

struct OnMySql {
  using Store = outbox::MySqlStore;
  using Client = Sql;
  static constexpr const char* name = "MySQL";

  static Address fresh_database(const std::string& database = "bench") {
    const Sql admin{mysql_server().url()};
    admin.run("DROP DATABASE IF EXISTS " + database);
    admin.run("CREATE DATABASE " + database);
    admin.run("FLUSH BINARY LOGS");
    admin.run("PURGE BINARY LOGS BEFORE '2100-01-01'");
    return mysql_server().in(database);
  }

  static void flush(const Sql& db) {
    db.run("ANALYZE TABLE outbox_messages");
    const auto clean = [&] {
      return std::stol(db.value(
                 "SELECT SUM(modified_database_pages) FROM information_schema.innodb_buffer_pool_stats")) < 2000;
    };
    await(clean, "MySQL did not write its pages");
  }
};

struct OnPostgres {
  using Store = outbox::PostgresStore;
  using Client = Pg;
  static constexpr const char* name = "PostgreSQL";

  static Address fresh_database() {
    static const Address server = [] {
      for (const char* program : {"postgres", "pgbouncer"}) control_server("start", program);
      return server_address("postgres");
    }();
    const Pg admin{server.url()};
    admin.run("DROP DATABASE IF EXISTS bench WITH (FORCE)");
    admin.run("CREATE DATABASE bench");
    return server.in("bench");
  }

  static void flush(const Pg& db) {
    db.run("VACUUM ANALYZE outbox_messages");
    db.run("CHECKPOINT");
  }
};

/// An empty outbox and an empty Redis.
template <class Database>
class BedOn {
 public:
  const Address address = Database::fresh_database();
  const std::string url = address.url();
  const Database::Store store{url};
  const Database::Client db{url};
  const Redis redis;

  BedOn() {
    store.migrate();
    redis.call({"FLUSHALL"});
  }

  void fill(long count, const Maker& make) {
    std::vector<outbox::Message> batch;
    std::size_t bytes = 0;
    for (long i = 0; i < count; ++i) {
      bytes += batch.emplace_back(make(++written_)).payload.size() + 1000;
      if (bytes < 8'000'000 && i + 1 < count) continue;
      db.commit(std::exchange(batch, {}));
      bytes = 0;
    }
  }

  /// So that whoever goes first after a fill does not pay for it.
  void flush() const { Database::flush(db); }

  [[nodiscard]] long written() const { return written_; }

  [[nodiscard]] std::vector<std::string> relay_command(const std::string& broker = redis_server().url()) const {
    return {program("outboxctl"), "relay", "--db", url, "--to", broker};
  }

  /// Until the broker has every message, and no crash would repeat one.
  void wait_until_recorded() const {
    const std::string last = db.value("SELECT MAX(id) FROM outbox_messages");
    const std::string near_the_end =
        "SELECT 1 FROM outbox_messages WHERE id = " + last +
        " AND (status <> 'PENDING' OR id = (SELECT MAX(last_id) FROM outbox_messages_receipts))";
    const auto& backend = dynamic_cast<const outbox::detail::SqlBackend&>(store.backend());
    const auto connection = backend.open({});
    const outbox::detail::Context at{*connection, backend.sql(), backend.table()};
    const auto none_left = [&] {
      const auto delivered = in_receipts(at);
      return !first_undelivered(at, false, delivered) && !first_undelivered(at, true, delivered);
    };
    await([&] { return !db.run(near_the_end).empty() && none_left(); }, "the outbox did not drain");
  }

  void wait_until_settled() const {
    wait_until_recorded();
    await([&] { return db.run("SELECT id FROM outbox_messages_receipts ORDER BY id DESC LIMIT 1").empty(); },
          "receipts are left");
  }

  void audit() const { audit_stream(written_); }

 private:
  long written_ = 0;
};

using Bed = BedOn<OnMySql>;
using PgBed = BedOn<OnPostgres>;

}  // namespace bench
