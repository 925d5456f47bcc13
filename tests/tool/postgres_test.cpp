#include "support/brokers/kafka.hpp"
#include "support/postgres_fixture.hpp"
#include "support/servers.hpp"

namespace support {
namespace {

class ToolOnPostgres : public OnPostgres {
 public:
  const std::string outboxctl = program("outboxctl");
};

TEST_F(ToolOnPostgres, prints_a_schema_that_migrate_then_finds_current) {
  db.run(output_of({outboxctl, "migrate", "--print", "postgres", "--table", "events", "--listen-notify"}));
  EXPECT_NO_THROW((outbox::PostgresStore{address.url(), {.table = "events", .listen_notify = true}}.verify()));
  for (const char* table : {"events", "fresh"}) {
    EXPECT_TRUE(has(output_of({outboxctl, "migrate", "--db", address.url(), "--table", table}), "up to date"));
  }
}

TEST_F(ToolOnPostgres, relays_with_and_without_listen_notify) {
  output_of({outboxctl, "migrate", "--db", address.url(), "--listen-notify"});
  Texts command{outboxctl, "relay", "--db", address.url(), "--to", redis_server().url()};
  for (const char* round : {"polling", "listening"}) {
    Process tool{command};
    std::vector<Message> messages = numbered(100, 5, round);
    for (Message& message : messages) message.destination = name;
    db.commit(messages);
    ASSERT_TRUE(drains()) << tool.output();
    EXPECT_EQ(tool.end(SIGTERM), 0);
    command.emplace_back("--listen-notify");
  }
  EXPECT_TRUE(all_in_order(Redis{}.entries(name), 200));
}

TEST_F(ToolOnPostgres, confirms_the_rows_that_a_topic_names) {
  KafkaBroker kafka;
  const std::string topic = kafka.new_destination();
  const std::string url = kafka.address("plain").url();
  const Texts ids = db.commit(numbered(2, 1));
  db.commit({{.destination = topic, .message_id = ids[1]}});
  // The third row carries what Debezium would send for the second. That is then all that is pending besides the first.
  db.run(
      "UPDATE outbox_messages SET headers = '{\"outbox-row\": \"2\"}' WHERE id = 3; UPDATE outbox_messages SET status "
      "= 'DEAD' WHERE id < 3");
  {
    const auto relay = start(store, outbox::KafkaPublisher{url}, quick());
    ASSERT_TRUE(drains());
  }
  db.run("UPDATE outbox_messages SET status = 'PENDING' WHERE id < 3");
  EXPECT_TRUE(has(output_of({outboxctl, "confirm", "--db", address.url(), "--from", url, "--topics", topic, "--once"}),
                  "marked 1 rows"));
  EXPECT_EQ(db.run("SELECT id FROM outbox_messages WHERE status = 'PENDING'"), Texts{"1"});
}

TEST_F(ToolOnPostgres, bad_input_gets_its_cause_and_an_exit_code) {
  const auto relay = [&](const std::string& url, const std::string& option) {
    Process tool{{outboxctl, "relay", "--db", url, "--to", redis_server().url(), option}};
    const int code = tool.wait();
    return std::to_string(code) + " " + tool.output();
  };
  EXPECT_TRUE(has(relay(address.url(), "--binlog"), "2 outboxctl: --binlog is for MySQL"));
  EXPECT_TRUE(has(relay(mysql_server().url(), "--listen-notify"), "2 outboxctl: --listen-notify is for PostgreSQL"));
  EXPECT_TRUE(has(relay("sqlite://a/b", "--lease=1"), "mysql:// or postgresql://"));
  EXPECT_TRUE(has(relay(address.url(), "--listen-notify"), "1 outboxctl: cannot listen"));
  EXPECT_TRUE(has(relay(address.as("dev:wrong").url(), "--lease=1"), "1 outboxctl: cannot connect to PostgreSQL"));
}

}  // namespace
}  // namespace support
