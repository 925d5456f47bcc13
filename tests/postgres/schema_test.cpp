#include "support/postgres_fixture.hpp"
#include "support/receipts.hpp"

namespace support {
namespace {

class PgSchema : public OnPostgres {
 public:
  [[nodiscard]] outbox::PostgresStore table(const std::string& table_name) const {
    return outbox::PostgresStore{address.url(), {.table = table_name}};
  }

  [[nodiscard]] bool accepts(const std::string& column, const std::string& value) const {
    const std::string sql =
        "INSERT INTO outbox_messages (aggregate_type, payload, " + column + ") VALUES ('T', '1', " + value + ")";
    return outbox::detail::postgres::succeeded(outbox::detail::postgres::Result{PQexec(db.get(), sql.c_str())}.get());
  }
};

TEST_F(PgSchema, printed_script_and_the_documented_grants_are_enough_for_each_job) {
  db.run(outbox::PostgresStore::schema_sql({.table = "Events"}));
  const std::string url = account().url();
  const outbox::PostgresStore limited{url, {.table = "Events"}};
  const Pg service{url};
  outbox::OutboxWriter writer{service.get(), {.table = "Events"}};
  const auto needs = [&](const std::string& rights, const std::string& tables, const std::function<void()>& job) {
    service.run("BEGIN");
    EXPECT_TRUE(fails(ErrorKind::access_denied, "Grant it", job)) << rights;
    service.run("ROLLBACK");
    grant(rights, tables);
    service.run("BEGIN");
    job();
    service.run("COMMIT");
    db.run("REVOKE ALL ON ALL TABLES IN SCHEMA public FROM " + name);
  };
  needs("INSERT", R"("Events")", [&] { writer.write(order(1, "1")); });
  needs("INSERT", R"("Events_scheduled")", [&] { writer.schedule(order(1, "2"), 0s); });
  needs("SELECT, DELETE", R"("Events_scheduled")", [&] { writer.cancel("none"); });
  needs("INSERT", R"("Events_inbox")",
        [&] { EXPECT_TRUE((outbox::Inbox{service.get(), {.table = "Events"}}.first_time("c", "m"))); });
  needs("SELECT, DELETE", R"("Events_inbox")", [&] { EXPECT_EQ(limited.purge_inbox(1ms), 1U); });
  needs("SELECT", R"("Events_state")", [&] { limited.migrate(); });
  EXPECT_TRUE(
      fails(ErrorKind::access_denied, "schema public", [&] { outbox::PostgresStore{url, {.table = "b"}}.migrate(); }));

  grant("SELECT, INSERT, UPDATE, DELETE", R"("Events")");
  grant("SELECT, UPDATE", R"("Events_state")");
  grant("SELECT, INSERT, UPDATE, DELETE", R"("Events_receipts")");
  leave_void_receipt(limited);
  EXPECT_TRUE(limited.backend().connect({})->settle(0));
  grant("SELECT, UPDATE, DELETE", R"("Events_scheduled")");
  recorder.answer_next(Outcome::refused("once"));
  const auto relay = start(limited, recorder, quick());
  ASSERT_TRUE(arrive(2));
  EXPECT_TRUE(eventually([&] { return db.value(R"(SELECT COUNT(published_at) FROM "Events")") == "2"; }));
  EXPECT_NE(limited.backend().connect({})->identity(), "");
}

TEST_F(PgSchema, foreign_table_is_refused_with_its_differences_and_left_alone) {
  db.run("CREATE UNLOGGED TABLE theirs (id bigint GENERATED ALWAYS AS IDENTITY (CACHE 20), payload jsonb)");
  for (const char* difference :
       {"unlogged", "CACHE 1", "message_id is missing", "payload is jsonb, not bytea", "no index (id)"}) {
    EXPECT_TRUE(fails(ErrorKind::schema, difference, [&] { table("theirs").migrate(); }));
  }
  EXPECT_EQ(db.value("SELECT to_regclass('theirs_state')"), "NULL");
}

TEST_F(PgSchema, missing_part_is_named_and_made_and_a_later_version_is_refused) {
  for (const char* damage : {"DELETE FROM outbox_messages_state", "DROP TABLE outbox_messages_scheduled",
                             "ALTER TABLE outbox_messages RENAME TO archive"}) {
    db.run(damage);
    EXPECT_TRUE(fails(ErrorKind::schema, "does not exist", [&] { store.verify(); }));
    store.migrate();
    EXPECT_NO_THROW(store.verify());
  }
  db.run("UPDATE outbox_messages_state SET schema_version = 2");
  EXPECT_TRUE(fails(ErrorKind::schema, "Upgrade", [&] { store.migrate(); }));
}

TEST_F(PgSchema, search_path_chooses_the_schema) {
  db.run("CREATE SCHEMA tenant; DROP TABLE outbox_messages_inbox");
  const std::string url = address.url("?options=-csearch_path%3Dtenant");
  const outbox::PostgresStore tenant{url};
  tenant.migrate();
  db.commit({order(1, "public")});
  Pg{url}.commit({order(1, "tenant")});
  const auto relay = start(tenant, recorder, quick());
  ASSERT_TRUE(arrive(1));
  EXPECT_EQ(payloads(recorder.delivered()), Texts{"tenant"});
}

TEST_F(PgSchema, database_that_is_not_utf8_is_refused) {
  const PgDatabase latin{"ENCODING LATIN1 TEMPLATE template0"};
  EXPECT_TRUE(fails(ErrorKind::schema, "LATIN1", [&] { outbox::PostgresStore{latin.address.url()}.migrate(); }));
}

TEST_F(PgSchema, any_program_may_insert_a_minimal_row_and_a_senseless_one_is_rejected) {
  db.run("INSERT INTO outbox_messages (aggregate_type, aggregate_id, payload) VALUES ('Order', 7, '1')");
  EXPECT_TRUE(accepts("status", "'pending'"));
  EXPECT_TRUE(accepts("headers", R"('{"n": 1, "list": [true]}')"));
  for (const char* status : {"'new'", "''", "NULL"}) EXPECT_FALSE(accepts("status", status)) << status;
  for (const char* headers : {"'nope'", "'[1]'"}) EXPECT_FALSE(accepts("headers", headers)) << headers;
  EXPECT_FALSE(accepts("message_id", "''"));
  for (const char* column : {"aggregate_id", "event_type", "destination", "message_id"}) {
    EXPECT_FALSE(accepts(column, "repeat('é', 255) || ' '")) << column;
    EXPECT_TRUE(accepts(column, "repeat('é', 255)")) << column;
  }
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  ASSERT_EQ(recorder.delivered().size(), 7U);
  EXPECT_EQ(recorder.delivered()[2].headers, (outbox::Headers{{"n", "1"}, {"list", "[true]"}}));
  EXPECT_EQ(db.count("published_at BETWEEN created_at AND now()"), 7);
}

}  // namespace
}  // namespace support
