

#include "support/fixture.hpp"

namespace support {
namespace {

class Schema : public OnServers {
 public:
  [[nodiscard]] outbox::MySqlStore table(const std::string& table_name) const {
    return outbox::MySqlStore{address.url(), {.table = table_name}};
  }

  [[nodiscard]] bool accepts(const std::string& column, const std::string& value) const {
    const std::string sql =
        "INSERT INTO outbox_messages (aggregate_type, payload, " + column + ") VALUES ('T', '1', " + value + ")";
    return mysql_query(db.get(), sql.c_str()) == 0;
  }
};

TEST_F(Schema, current_one_needs_no_ddl_rights_and_waits_for_no_writer) {
  const outbox::MySqlStore reader{account("SELECT").url()};
  db.run("BEGIN");
  outbox::OutboxWriter{db.get()}.write(order(1, "open"));
  EXPECT_NO_THROW(reader.migrate());
  EXPECT_NO_THROW(reader.verify());
}

TEST_F(Schema, missing_grant_is_named_and_the_first_migration_needs_create_and_insert) {
  const Address limited = account("SELECT, UPDATE");
  EXPECT_TRUE(
      fails(ErrorKind::access_denied, "CREATE", [&] { outbox::MySqlStore{limited.url(), {.table = "b"}}.migrate(); }));
  EXPECT_TRUE(fails(ErrorKind::access_denied, "INSERT", [&] { Sql{limited.url()}.commit(numbered(1, 1)); }));
  commit(numbered(1, 1));
  recorder.answer_next(Outcome::refused("once"));
  const auto relay = start(outbox::MySqlStore{limited.url()}, recorder, quick());
  EXPECT_TRUE(drains());
  db.run("GRANT CREATE, INSERT ON " + name + ".* TO " + name);
  EXPECT_NO_THROW((outbox::MySqlStore{limited.url(), {.table = "b"}}.migrate()));
}

TEST_F(Schema, migration_that_was_cut_short_is_named_and_finished) {
  commit(numbered(1, 1));
  for (const char* damage : {"DELETE FROM outbox_messages_state", "DROP TABLE outbox_messages_state"}) {
    db.run(damage);
    EXPECT_TRUE(fails(ErrorKind::schema, "outbox_messages_state", [&] { store.verify(); }));
    store.migrate();
    EXPECT_NO_THROW(store.verify());
  }
  EXPECT_EQ(db.count(), 1);
}

TEST_F(Schema, foreign_table_is_refused_with_its_differences_and_left_alone) {
  db.run("CREATE TABLE theirs (id BIGINT PRIMARY KEY, aggregate_type VARCHAR(256), payload TEXT) ENGINE=MyISAM");
  for (const char* difference : {"not InnoDB", "id is not AUTO_INCREMENT", "message_id is missing", "no-pad binary",
                                 "payload is text, not longblob", "no index by_status", "Rename it"}) {
    EXPECT_TRUE(fails(ErrorKind::schema, difference, [&] { table("theirs").migrate(); }));
  }
  EXPECT_EQ(db.run("SHOW TABLES LIKE 'theirs%'"), Texts{"theirs"});
}

TEST_F(Schema, later_version_is_refused_by_migrate_and_by_the_relay) {
  commit(numbered(1, 1));
  db.run("UPDATE outbox_messages_state SET schema_version = 2");
  EXPECT_TRUE(fails(ErrorKind::schema, "Upgrade", [&] { store.migrate(); }));
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(logs("schema version 2"));
  EXPECT_EQ(recorder.attempts().size(), 0U);
}

TEST_F(Schema, relay_waits_for_a_table_that_is_missing) {
  EXPECT_TRUE(fails(ErrorKind::schema, "'later' does not exist", [&] { table("later").verify(); }));
  const auto relay = start(table("later"), recorder, quick());
  ASSERT_TRUE(logs("outboxctl migrate"));
  table("later").migrate();
  db.commit(numbered(1, 1), "later");
  EXPECT_TRUE(eventually([&] { return recorder.delivered().size() == 1; }));
}

TEST_F(Schema, table_can_be_renamed_away_and_made_anew) {
  db.run("RENAME TABLE outbox_messages TO archive");
  EXPECT_NO_THROW(store.migrate());
}

TEST_F(Schema, any_program_may_insert_a_minimal_row_and_the_times_are_utc) {
  db.run("SET time_zone = '+09:00'");
  db.run("INSERT INTO outbox_messages (aggregate_type, aggregate_id, payload) VALUES ('Order', 7, '1')");
  db.run(
      "INSERT INTO outbox_messages (aggregate_type, aggregate_id, payload, status) VALUES ('Order', 7, '2', "
      "'pending')");
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  ASSERT_TRUE(all_in_order(recorder.delivered(), 2));
  EXPECT_EQ(recorder.delivered()[0].destination, "outbox.event.Order");
  EXPECT_EQ(
      db.count(
          "created_at > UTC_TIMESTAMP() - INTERVAL 10 MINUTE AND published_at BETWEEN created_at AND UTC_TIMESTAMP(6)"),
      2);
}

TEST_F(Schema, row_whose_time_is_all_zeros_is_delivered_and_marked) {
  db.run("SET sql_mode = ''");
  db.run("INSERT INTO outbox_messages (aggregate_type, payload, created_at) VALUES ('Order', '1', 0)");
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains()) << log.text();
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1));
}

TEST_F(Schema, value_that_means_nothing_is_rejected_even_outside_strict_mode) {
  db.run("SET sql_mode = ''");
  for (const char* status : {"'new'", "''", "0"}) EXPECT_FALSE(accepts("status", status)) << status;
  for (const char* headers : {"'nope'", "'[1]'"}) EXPECT_FALSE(accepts("headers", headers)) << headers;
  EXPECT_FALSE(accepts("message_id", "''"));
  for (const char* column : {"aggregate_id", "event_type", "destination", "message_id"}) {
    EXPECT_FALSE(accepts(column, "REPEAT('é', 300)")) << column;
    EXPECT_TRUE(accepts(column, "REPEAT('é', 255)")) << column;
  }
}

TEST_F(Schema, headers_from_another_program_keep_their_json) {
  ASSERT_TRUE(accepts("headers", R"('{"n": 1, "list": [true]}')"));
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  const Delivery got = recorder.delivered().at(0);
  EXPECT_EQ(got.headers, (outbox::Headers{{"n", "1"}, {"list", "[true]"}}));
  EXPECT_EQ(nlohmann::json::parse(got.headers_json)["n"], 1);
}

TEST_F(Schema, row_with_unreadable_headers_is_refused_and_holds_only_its_key) {
  commit({order(1, "1"), order(1, "2"), order(2, "3")});
  db.run(on_mariadb() ? "SET check_constraint_checks = 0"
                      : "ALTER TABLE outbox_messages DROP CHECK outbox_messages_chk_headers");
  db.run("UPDATE outbox_messages SET headers = '[]' WHERE payload = '1'");
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(
      eventually([&] { return db.count("attempts > 1 AND last_error LIKE '%headers%'") == 1 && db.pending() == 2; }));
  EXPECT_EQ(payloads(recorder.attempts()), Texts{"3"});
  db.run("UPDATE outbox_messages SET headers = NULL");
  EXPECT_TRUE(drains());
}

}  // namespace
}  // namespace support
