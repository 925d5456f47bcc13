#include <random>
#include <set>

#include "support/brokers.hpp"
#include "support/debezium.hpp"

namespace support {
namespace {

using nlohmann::json;

class ExclusiveCapture : public OnServers {
 public:
  const std::string kafka = server_address("kafka").url();
  const std::string topic = "outbox.event." + name;
  const Texts topics{topic, topic + "Paid", topic + ".named"};

  /// Keys, types and payloads of every kind, on three topics.
  [[nodiscard]] Message varied(std::size_t number) const {
    std::minstd_rand random{static_cast<unsigned>(number + 1)};
    std::string payload(number % 50 == 0 ? 0 : random() % 300, '\0');
    std::ranges::generate(payload, [&] { return static_cast<char>(random()); });
    return {.aggregate_type = name + (number % 3 == 0 ? "Paid" : ""),
            .aggregate_id = number % 41 == 0 ? "" : std::to_string(number % 997) + (number % 5 == 0 ? "é📦" : ""),
            .event_type = number % 7 == 0 ? "" : "Geändert",
            .payload = payload,
            .destination = number % 11 == 0 ? topic + ".named" : "",
            .message_id = outbox::detail::new_uuid()};
  }

  /// The records by message id, without `outbox-row`: of those that have that header, or of those that lack it.
  [[nodiscard]] std::map<std::string, json> records(bool labelled) const {
    std::map<std::string, json> found;
    for (const std::string& each : topics) {
      for (json record : witness({"kafka-read", kafka_host(), each})) {
        outbox::Headers headers;
        for (const json& header : record.at("headers")) headers[header.at(0)] = header.at(1);
        if ((headers.erase("outbox-row") == 1) != labelled) continue;
        record.update({{"topic", each}, {"headers", headers}});
        // Without a key, any partition will do.
        if (record.at("key").is_null()) record.erase("partition");
        EXPECT_TRUE(found.emplace(headers.at("id"), record).second) << "a repeat";
      }
    }
    return found;
  }

  [[nodiscard]] std::int64_t length() const {
    const Kafka client{RD_KAFKA_PRODUCER};
    std::int64_t total = 0;
    for (const std::string& each : topics) total += client.length(each);
    return total;
  }
};

TEST_F(ExclusiveCapture, debezium_delivers_as_our_publisher_does_and_confirm_marks_exactly_those_rows) {
  for (const std::string& each : topics) Kafka::create_topic(each);
  // Our own publisher gets the same messages through a second table.
  const outbox::MySqlStore twin{address.url(), {.table = "twin"}};
  twin.migrate();
  std::set<std::string> committed;
  const auto write = [&](std::size_t first, bool keep) {
    std::vector<Message> messages;
    for (std::size_t number = first; number < first + 20; ++number) messages.push_back(varied(number));
    db.run("BEGIN");
    for (const char* table : {outbox::default_table, "twin"})
      outbox::OutboxWriter{db.get(), {.table = table}}.write(messages);
    db.run(keep ? "COMMIT" : "ROLLBACK");
    for (const Message& message : keep ? messages : std::vector<Message>{}) committed.insert(hex(message.message_id));
  };

  // As when switching over from a relay: the snapshot takes what is pending, and nothing else.
  db.commit({varied(1)});
  db.run("UPDATE outbox_messages SET status = 'PUBLISHED'");
  write(0, true);
  {
    const Address account = this->account("SELECT");
    db.run("GRANT RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + name);
    const Debezium debezium{account};
    for (std::size_t first = 20; first < 10'000; first += 20) write(first, first % 140 != 0);
    ASSERT_TRUE(eventually([&] { return length() >= std::ssize(committed); }));
  }
  const Texts undelivered = db.commit({varied(2), varied(3)});
  {
    const auto relay = start(twin, outbox::KafkaPublisher{kafka}, quick());
    ASSERT_TRUE(eventually([&] { return relay.stats().delivered == committed.size(); }));
  }

  const auto theirs = records(true);
  const auto ours = records(false);
  ASSERT_EQ(committed.size(), 8580U);
  ASSERT_EQ(theirs.size(), committed.size());
  for (const std::string& id : committed) ASSERT_EQ(theirs.at(id), ours.at(id));

  EXPECT_TRUE(has(output_of({program("outboxctl"), "confirm", "--db", address.url(), "--from", kafka, "--topics",
                             topic + "*", "--once"}),
                  "marked 8580 rows"));
  EXPECT_EQ(db.run("SELECT message_id FROM outbox_messages WHERE status = 'PENDING' ORDER BY id"), undelivered);
}

TEST_F(ExclusiveCapture, confirm_runs_until_a_signal) {
  Delivery message = to(topic, 1, {{"outbox-row", "1"}});
  message.message_id = commit(numbered(1, 1)).at(0);
  Process tool{{"env", "OUTBOX_FROM=" + kafka, program("outboxctl"), "confirm", "--db", address.url(), "--topics",
                "none, " + topic}};
  ASSERT_EQ(send(outbox::KafkaPublisher{kafka}, {message}), Texts{"delivered"});
  EXPECT_TRUE(drains()) << tool.output();
  EXPECT_EQ(tool.end(SIGTERM), 0);
  EXPECT_TRUE(has(tool.output(), "marked 1 rows"));
}

TEST_F(ExclusiveCapture, relay_with_the_binlog_delivers_or_exits_naming_the_grant_or_setting) {
  const auto command = [&](const Address& database) {
    return Texts{program("outboxctl"), "relay", "--binlog", "--db", database.url(), "--to", redis_server().url()};
  };
  const auto complaint = [&](const Address& database) {
    Process tool{command(database)};
    return tool.wait() == 1 ? tool.output() : "it did not fail";
  };
  {
    const Process tool{command(address)};
    EXPECT_TRUE(eventually([&] {
      return !db.run("SELECT 1 FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'").empty();
    }));
    commit(numbered(10, 2));
    EXPECT_TRUE(drains());
  }
  EXPECT_TRUE(has(complaint(account("SELECT, UPDATE")), "GRANT REPLICATION SLAVE, REPLICATION CLIENT"));

  const auto restart_with = [&](const std::string& option) {
    control_server("kill", environment("OUTBOX_TEST_SERVER"));
    output_of({OUTBOX_SERVER_SCRIPT, "start", environment("OUTBOX_TEST_SERVER"), option});
    db = Sql{address.url()};
  };
  restart_with("--skip-log-bin");
  EXPECT_TRUE(has(complaint(address), "Set log_bin"));
  restart_with("--binlog-do-db=another");
  EXPECT_TRUE(has(complaint(address), "binlog-do-db"));
  restart_with("");
}

}  // namespace
}  // namespace support
