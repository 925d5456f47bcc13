// Guarantee 3, where it takes SQL to test it. The rest is in store/order_test.cpp.
#include "support/fixture.hpp"

namespace support {
namespace {

using Order = OnServers;

TEST_F(Order, keys_are_compared_as_bytes) {
  recorder.answer_with(refuse_bad);
  commit({order("a", "bad"),
          order("a", "held"),
          order("a ", "1"),
          order("A", "2"),
          order("á", "3"),
          {.aggregate_type = "Orde", .aggregate_id = "ra", .payload = "4"}});
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(pending_falls_to(2));
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"1", "2", "3", "4"}));
  EXPECT_EQ(db.count("aggregate_id = 'a'"), 2);
}

TEST_F(Order, ids_may_have_any_step_and_sign) {
  db.run(
      "INSERT INTO outbox_messages (id, aggregate_type, aggregate_id, payload) VALUES (-5, 'Order', 'negative', '1')");
  db.run("SET auto_increment_increment = 7");
  const auto relay = relay_to_recorder();
  commit(numbered(3000, 20));
  db.run("INSERT INTO outbox_messages (id, aggregate_type, payload) VALUES (9223372036854775807, 'Order', '1')");
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 3002));
}

TEST_F(Order, restore_to_an_earlier_state_resends_under_the_same_ids) {
  const Texts ids = commit(numbered(3, 1));
  db.run("CREATE TABLE backup LIKE outbox_messages");
  db.run("INSERT INTO backup SELECT * FROM outbox_messages");
  const auto relay = relay_to_recorder();
  commit(numbered(2, 1, "lost"));
  ASSERT_TRUE(drains());

  db.run("RENAME TABLE outbox_messages TO replaced, backup TO outbox_messages");
  const std::string fresh = commit({order(0, "4")}).front();
  ASSERT_TRUE(drains());
  Texts since;
  for (const Delivery& message : recorder.delivered()) since.push_back(message.message_id);
  since.erase(since.begin(), since.begin() + 5);
  EXPECT_EQ(since, (Texts{ids[0], ids[1], ids[2], fresh}));
}

TEST_F(Order, deleting_published_rows_by_hand_repeats_nothing) {
  const auto relay = relay_to_recorder();
  db.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  for (int round = 0; round < 30; ++round) {
    commit(numbered(50, 5, std::to_string(round) + "-"));
    for (const std::string& id :
         db.run("SELECT id FROM outbox_messages WHERE status = 'PUBLISHED' ORDER BY id DESC LIMIT 5")) {
      db.run("DELETE FROM outbox_messages WHERE id = " + id);
    }
    std::this_thread::sleep_for(round % 3 * 15ms);
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1500));
}

TEST_F(Order, row_made_pending_again_by_hand_is_not_stranded) {
  const auto relay = relay_to_recorder();
  commit(numbered(3, 1));
  ASSERT_TRUE(drains());
  db.run("UPDATE outbox_messages SET status = 'pending' WHERE payload = '2'");
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"1", "2", "3", "2"}));
}

TEST_F(Order, row_inserted_with_a_next_attempt_is_not_stranded) {
  const auto relay = relay_to_recorder();
  commit(numbered(1, 1));
  ASSERT_TRUE(drains());
  db.run("INSERT INTO outbox_messages (aggregate_type, payload, next_attempt_at) VALUES ('T', '', UTC_TIMESTAMP())");
  EXPECT_TRUE(drains());
}

TEST_F(Order, two_outboxes_in_one_database_keep_to_themselves) {
  const outbox::MySqlStore second{address.url(), {.table = "second"}};
  second.migrate();
  const auto relay = relay_to_redis();
  const auto second_relay = start(second, outbox::RedisPublisher{redis_server().url()}, quick());
  const std::string second_stream = name + ".second";
  auto messages = numbered(500, 5, "second");
  for (Message& message : messages) message.destination = second_stream;
  db.commit(messages, "second");
  commit(numbered(500, 5));

  ASSERT_TRUE(eventually([&] { return relay.stats().delivered + second_relay.stats().delivered == 1000; }));
  EXPECT_EQ(relay.stats().delivered, 500U);
  EXPECT_TRUE(all_in_order(stream(), 500));
  EXPECT_TRUE(all_in_order(Redis{}.entries(second_stream), 500));
  EXPECT_TRUE(relay.stats().holds_lease && second_relay.stats().holds_lease);
}

}  // namespace
}  // namespace support
