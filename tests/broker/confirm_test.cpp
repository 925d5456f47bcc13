// Records come from our own publisher here, to be as odd as a test likes. Debezium's are in tests/tool.
#include "support/brokers.hpp"

namespace support {
namespace {

class KafkaConfirm : public OnServers {
 public:
  const std::string url = server_address("kafka").url();
  outbox::KafkaPublisher kafka{url};
  outbox::ConfirmOptions once{.topics = name + "*", .once = true, .log = log.logger()};

  void record(const std::string& row, const std::string& message_id, const std::string& suffix = "") {
    Delivery message = to(name + suffix, 1, {{"outbox-row", row}});
    message.message_id = message_id;
    ASSERT_EQ(send(kafka, {message}), Texts{"delivered"});
  }

  [[nodiscard]] Texts published() const {
    return db.run("SELECT id FROM outbox_messages WHERE status = 'PUBLISHED' ORDER BY id");
  }
};

TEST_F(KafkaConfirm, marks_only_rows_whose_both_ids_it_saw_and_goes_on_where_it_left_off) {
  const Texts ids = commit(numbered(4, 4));
  record("1", ids[0]);
  record("1", ids[0]);
  record("2", ids[2]);
  record("3) OR (1", ids[2]);
  record("3", "\xFF'");
  record("4", ids[3], ".other");
  const outbox::ConfirmTotals first = outbox::confirm(store, url, once);
  EXPECT_EQ((std::array{first.records, first.unlabelled, first.marked}), (std::array<std::uint64_t, 3>{6, 2, 2}));
  EXPECT_EQ(published(), (Texts{"1", "4"}));
  EXPECT_TRUE(has(log.text(), "without the headers outbox-row and id"));

  record("2", ids[1]);
  EXPECT_EQ(outbox::confirm(store, url, once).records, 1U);
  EXPECT_EQ(db.pending(), 1);
}

TEST_F(KafkaConfirm, outboxes_that_share_a_topic_each_read_all_of_it) {
  const outbox::MySqlStore shard{address.url(), {.table = "shard"}};
  shard.migrate();
  record("1", commit(numbered(1, 1)).at(0));
  record("1", db.commit(numbered(1, 1), "shard").at(0));
  EXPECT_EQ(outbox::confirm(store, url, once).marked, 1U);
  EXPECT_EQ(outbox::confirm(shard, url, once).marked, 1U);
}

TEST_F(KafkaConfirm, failure_ends_a_single_run_and_loses_no_record) {
  Proxy down{address.port};
  down.set(Proxy::Verdict::cut);
  record("1", commit(numbered(1, 1)).at(0));
  once.group = name;
  EXPECT_TRUE(fails(ErrorKind::connection_failed, "MySQL",
                    [&] { outbox::confirm(outbox::MySqlStore{address.at(down.port()).url()}, url, once); }));
  EXPECT_EQ(outbox::confirm(store, url, once).marked, 1U);
  once.kafka.timeout = 1s;
  EXPECT_TRUE(fails(ErrorKind::connection_failed, "Kafka did not answer",
                    [&] { outbox::confirm(store, server_address("kafka").at(down.port()).url(), once); }));
}

// Our real broker has no ACLs.
TEST_F(KafkaConfirm, running_it_tells_of_a_denied_group_and_goes_on_once_it_is_allowed) {
  const MockKafka mock;
  kafka = outbox::KafkaPublisher{mock.url()};
  record("1", commit(numbered(1, 1)).at(0));
  constexpr std::int16_t offset_fetch = 9;
  mock.fail_next(offset_fetch, RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED);
  once.once = false;
  once.kafka.timeout = 3s;
  const std::jthread running{[&](const std::stop_token& stop) { outbox::confirm(store, mock.url(), once, stop); }};
  EXPECT_TRUE(drains());
  EXPECT_TRUE(has(log.text(), "authorization"));
}

TEST_F(KafkaConfirm, running_it_finds_new_topics_and_rides_out_the_database) {
  Proxy database{address.port};
  const Texts ids = commit(numbered(2, 2));
  once.once = false;
  const std::jthread running{[&](const std::stop_token& stop) {
    outbox::confirm(outbox::MySqlStore{address.at(database.port()).url()}, url, once, stop);
  }};
  ASSERT_TRUE(logs("no topic matches"));
  record("1", ids[0]);
  ASSERT_TRUE(pending_falls_to(1));
  database.set(Proxy::Verdict::cut);
  record("2", ids[1]);
  ASSERT_TRUE(logs("confirm will retry"));
  database.set(Proxy::Verdict::pass);
  EXPECT_TRUE(drains());
}

}  // namespace
}  // namespace support
