// Guarantee 3, and the ways in which ids fail to be commit order.
#include <atomic>

#include "support/fixture.hpp"

namespace support {
namespace {

using Order = OnServers;

TEST_F(Order, open_transaction_delays_no_other_key_and_is_delivered_when_it_commits) {
  const auto relay = relay_to_recorder();
  const Sql slow{address.url()};
  slow.run("BEGIN");
  outbox::OutboxWriter{slow.get()}.write(order("late", "1"));
  // A rollback after each commit makes more gaps than the relay keeps apart.
  for (int round = 0; round < 100; ++round) {
    commit(numbered(10, 10, std::to_string(round) + "-"));
    db.run("BEGIN");
    outbox::OutboxWriter{db.get()}.write(order("undone", "1"));
    db.run("ROLLBACK");
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1000));

  slow.run("COMMIT");
  commit({order("late", "2")});
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1002));
}

TEST_F(Order, late_commit_is_not_overtaken_while_a_backlog_is_being_read) {
  const Sql slow{address.url()};
  slow.run("BEGIN");
  outbox::OutboxWriter{slow.get()}.write(order("late", "1"));
  commit(numbered(300, 30));
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "50") {
      slow.run("COMMIT");
      commit_on(slow, {order("late", "2")});
    }
    return Outcome::delivered();
  });
  auto options = quick();
  options.max_batch_messages = 10;
  const auto relay = start(store, recorder, options);
  ASSERT_TRUE(eventually([&] { return recorder.delivered().size() == 302; }));
  EXPECT_TRUE(all_in_order(recorder.delivered(), 302));
}

TEST_F(Order, row_that_commits_between_two_sent_ones_is_not_marked_with_them) {
  const Sql slow{address.url()};
  commit({order(1, "1")});
  slow.run("BEGIN");
  outbox::OutboxWriter{slow.get()}.write(order(2, "bad"));
  commit({order(3, "3")});
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "1") slow.run("COMMIT");
    return refuse_bad(message);
  });
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(eventually([&] { return db.count("status = 'PUBLISHED'") >= 2; }));
  EXPECT_EQ(db.run("SELECT payload FROM outbox_messages WHERE status = 'PENDING'"), Texts{"bad"});
}

TEST_F(Order, three_relays_and_fifty_writers_keep_it_and_repeat_nothing) {
  const std::array relays{relay_to_redis(), relay_to_redis(), relay_to_redis()};
  {
    std::vector<std::jthread> writers;
    writers.reserve(50);
    for (int key = 0; key < 50; ++key) {
      writers.emplace_back([&, key] {
        const Sql connection{address.url(plaintext)};
        const auto messages = numbered(100, 1, std::to_string(key));
        for (auto from = messages.begin(); from != messages.end(); from += 10) commit_on(connection, {from, from + 10});
      });
    }
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(stream(), 5000));
  EXPECT_EQ(std::ranges::count_if(relays, [](const auto& relay) { return relay.stats().holds_lease; }), 1);
}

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

TEST_F(Order, ids_that_start_again_under_a_live_connection_lose_nothing) {
  const auto relay = relay_to_recorder();
  std::size_t total = 0;
  for (const int count : {5, 9, 3}) {
    commit(numbered(count, 1, std::to_string(count)));
    ASSERT_TRUE(drains());
    EXPECT_TRUE(all_in_order(recorder.delivered(), total += static_cast<std::size_t>(count)));
    db.run("TRUNCATE outbox_messages");
  }
}

TEST_F(Order, row_that_reuses_the_id_of_one_in_flight_is_not_marked_for_it) {
  const Sql other{address.url()};
  commit({order(1, "old")});
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "old") {
      other.run("TRUNCATE outbox_messages");
      commit_on(other, {order(1, "new"), order(1, "newer")});
    }
    return Outcome::delivered();
  });
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(eventually([&] { return recorder.delivered().size() >= 2; }));
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"old", "new", "newer"}));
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
