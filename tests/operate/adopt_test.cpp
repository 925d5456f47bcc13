#include "support/operating.hpp"

namespace support {
namespace {

class Adopting : public Operating {
 public:
  const std::string serial = on_mysql ? "BIGINT AUTO_INCREMENT PRIMARY KEY" : "BIGSERIAL PRIMARY KEY";

  [[nodiscard]] std::vector<Delivery> delivered() {
    const auto relay = relay_to_recorder();
    EXPECT_TRUE(drains());
    return recorder.delivered();
  }
  [[nodiscard]] testing::AssertionResult refuses(const std::string& words, const outbox::AdoptOptions& options) {
    return fails(ErrorKind::invalid_option, words, [&] { operations.adopt(options); });
  }
};

TEST_F(Adopting, takes_the_pending_rows_once_and_in_order_while_old_writers_run) {
  database->run("CREATE TABLE theirs (id " + serial +
                ", aggregate_type VARCHAR(50), aggregate_id INT, payload TEXT, status VARCHAR(20))");
  const std::string insert = "INSERT INTO theirs (aggregate_type, aggregate_id, payload, status) VALUES ";
  std::string many = insert + "('Order', 0, '0', 'Published')";
  for (int i = 1; i <= 1500; ++i)
    many += ", ('Order', " + std::to_string(i % 7) + ", '" + std::to_string(i) + "', 'pending')";
  db->begin();
  db->run(insert + "('Order', 99, '1', 'PENDING')");
  database->run(many);

  EXPECT_EQ(operations.adopt({.from = "theirs"}, {.dry_run = true}).pending, 1500U);
  EXPECT_EQ(database->pending(), 0);
  EXPECT_EQ(operations.adopt({.from = "theirs"}).adopted, 1500U);
  db->commit();
  database->run(insert + "('Order', 99, '2', 'new ')");
  EXPECT_EQ(operations.adopt({.from = "theirs"}).adopted, 2U);
  EXPECT_EQ(store.purge_inbox(1ms), 0U);
  EXPECT_EQ(operations.adopt({.from = "theirs"}).adopted, 0U);
  const auto messages = delivered();
  ASSERT_TRUE(all_in_order(messages, 1502));
  EXPECT_EQ(messages.front().message_id, "theirs-3");
  EXPECT_EQ(database->run("SELECT COUNT(*) FROM theirs WHERE status = 'pending'").at(0), on_mysql ? "1501" : "1500");
}

TEST_F(Adopting, reads_other_names_json_and_uuid_keys_in_the_order_that_it_is_given) {
  const std::string first = "ffffffff-0000-4000-8000-000000000001";
  const auto uuid = [&](const std::string& text) {
    return on_mysql ? "UNHEX(REPLACE('" + text + "', '-', ''))" : "'" + text + "'";
  };
  database->run(std::string{"CREATE TABLE outbox_events (id "} + (on_mysql ? "BINARY(16)" : "UUID") +
                " PRIMARY KEY, aggregatetype TEXT, aggregateid TEXT, type TEXT, body JSON, headers TEXT, created_at "
                "TIMESTAMP NULL, processed_at TIMESTAMP NULL)");
  database->run("INSERT INTO outbox_events VALUES (" + uuid("00000000-0000-4000-8000-000000000002") +
                R"(, 'T', 'é', NULL, NULL, '', '2021-01-02', NULL), ()" + uuid(first) +
                R"(, 'T', 'é', 'Paid', '{"a": "😀"}', '{"h": "v"}', '2021-01-01', NULL), ()" +
                uuid("00000000-0000-4000-8000-000000000003") +
                ", 'T', 'é', NULL, '1', NULL, '2020-01-01', '2020-01-01')");
  EXPECT_TRUE(refuses("Name a column to order by", {.from = "outbox_events"}));
  EXPECT_EQ(operations.adopt({.from = "outbox_events", .order_by = "Created_At"}).columns.at("status"), "processed_at");
  const auto messages = delivered();
  ASSERT_EQ(payloads(messages), (Texts{R"({"a": "😀"})", ""}));
  EXPECT_EQ(
      (Texts{messages[0].message_id, messages[0].aggregate_id, messages[0].event_type, messages[0].headers.at("h")}),
      (Texts{first, "é", "Paid", "v"}));
}

TEST_F(Adopting, asks_instead_of_guessing) {
  database->run("CREATE TABLE odd (n INT, aggregate_type TEXT, who TEXT, stuff TEXT, state TEXT)");
  database->run(
      "INSERT INTO odd VALUES (1, 'T', 'a', 'one', 'failed'), (2, 'T', 'a', 'two', 'sent'), (2, 'T', 'a', 'three', "
      "NULL)");
  EXPECT_TRUE(fails(ErrorKind::schema, "does not exist", [&] { operations.adopt({.from = "absent"}); }));
  EXPECT_TRUE(refuses("one name", {.from = "outbox_messages"}));
  EXPECT_TRUE(refuses("no integer key", {.from = "odd"}));
  EXPECT_TRUE(refuses("no column 'n; --'", {.from = "odd", .order_by = "n; --"}));
  outbox::AdoptOptions options{.from = "odd", .order_by = "n"};
  EXPECT_TRUE(refuses("Map payload", options));
  options.columns["payload"] = "stuff";
  EXPECT_TRUE(refuses("Map aggregate_id", options));
  options.columns["aggregate_id"] = "who";
  EXPECT_TRUE(refuses("failed", options));
  options.pending = {"FAILED", "null"};
  EXPECT_TRUE(refuses("does not tell its rows apart", options));
  EXPECT_EQ(database->pending(), 0);
  database->run("UPDATE odd SET n = 10 WHERE stuff = 'three'");
  operations.adopt(options);
  EXPECT_EQ(payloads(delivered()), (Texts{"one", "three"}));
}

TEST_F(Adopting, refuses_what_it_could_not_copy_faithfully) {
  database->run(
      on_mysql ? "CREATE TABLE theirs (id FLOAT PRIMARY KEY, aggregate_type TEXT, aggregate_id TEXT, payload TEXT)"
               : "CREATE TABLE theirs (id FLOAT PRIMARY KEY, aggregate_type TEXT, aggregate_id TEXT, payload OID)");
  database->run("INSERT INTO theirs VALUES (0.1, 'T', 'a', 1)");
  EXPECT_TRUE(
      refuses(on_mysql ? "cannot be found again" : "lo_get", {.from = "theirs", .order_by = "id", .pending = {"*"}}));
}

TEST_F(Adopting, stops_at_a_row_that_does_not_fit_and_goes_on_once_it_is_mended) {
  database->run("CREATE TABLE theirs (id " + serial + ", aggregate_type TEXT, aggregate_id TEXT, payload " +
                (on_mysql ? "BLOB" : "BYTEA") + ", published " + (on_mysql ? "BIT(1))" : "BOOLEAN)"));
  database->run(
      "INSERT INTO theirs VALUES (9007199254740992, 'T', 'a', '1', FALSE), (9007199254740993, 'T', REPEAT('a', 256), "
      "'2', FALSE), "
      "(9007199254740994, 'T', 'a', '3', FALSE), (5, 'T', 'a', '0', TRUE)");
  EXPECT_TRUE(
      fails(ErrorKind::invalid_message, "whose id is 9007199254740993", [&] { operations.adopt({.from = "theirs"}); }));
  EXPECT_EQ(database->pending(), 1);
  database->run("UPDATE theirs SET aggregate_id = 'a'");
  EXPECT_EQ(operations.adopt({.from = "theirs"}).adopted, 2U);
  EXPECT_EQ(payloads(delivered()), (Texts{"1", "2", "3"}));
}

}  // namespace
}  // namespace support
