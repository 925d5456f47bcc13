// Through PgBouncer in transaction mode, with two connections to the server.
#include <future>

#include "support/postgres_fixture.hpp"

namespace support {
namespace {

class Pooler : public OnPostgres {
 public:
  const Address pooled = server_address("pgbouncer").in(name);

  void SetUp() override {}
};

TEST_F(Pooler, two_relays_a_migration_and_a_thousand_messages_leak_no_lock_and_no_setting) {
  const outbox::PostgresStore behind{pooled.url()};
  {
    const std::array relays{start(behind, recorder, quick()), start(behind, recorder, quick())};
    auto rival = std::async(std::launch::async, [&] { behind.migrate(); });
    behind.migrate();
    rival.get();
    const Pg service{pooled.url()};
    const auto messages = numbered(1000, 10);
    for (auto from = messages.begin(); from != messages.end(); from += 10) service.commit({from, from + 10});
    ASSERT_TRUE(drains());
    EXPECT_TRUE(all_in_order(recorder.delivered(), 1000));
  }
  // Two open transactions are on both of the pool's connections.
  const std::array clients{Pg{pooled.url()}, Pg{pooled.url()}};
  for (const Pg& client : clients) {
    client.run("BEGIN");
    EXPECT_EQ(client.run("SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', "
                         "'client_encoding') "
                         "UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()"),
              Texts{});
  }
  EXPECT_EQ(db.value("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = "
                     "'client backend'"),
            "3");
  EXPECT_EQ(
      db.run("SELECT mode FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND "
             "(locktype = 'advisory' OR relation::regclass::text LIKE 'outbox%')"),
      Texts{});
}

TEST_F(Pooler, is_refused_for_listen_notify_and_names_a_wrong_password) {
  const outbox::PostgresStore listening{pooled.url(), {.listen_notify = true}};
  EXPECT_TRUE(fails(ErrorKind::database, "through a pooler", [&] { listening.migrate(); }));
  EXPECT_TRUE(fails(ErrorKind::access_denied, "password",
                    [&] { outbox::PostgresStore{pooled.as("dev:s3cret").url()}.verify(); }));
}

}  // namespace
}  // namespace support
