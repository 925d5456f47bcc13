// Guarantee 3 on every store, and the ways in which ids fail to be commit order.
#include "support/stores.hpp"

namespace support {
namespace {

using StoreOrder = OnAnyStore;

TEST_F(StoreOrder, open_transaction_delays_no_other_key_and_is_delivered_when_it_commits) {
  const auto relay = relay_to_recorder();
  const auto slow = database->connect();
  slow->begin();
  slow->writer().write(order("late", "1"));
  // A rollback after each commit makes more gaps than the relay keeps apart.
  for (int round = 0; round < 100; ++round) {
    db->write(numbered(10, 10, std::to_string(round) + "-"));
    db->begin();
    db->writer().write(order("undone", "1"));
    db->rollback();
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1000));

  slow->commit();
  db->write({order("late", "2")});
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1002));
}

TEST_F(StoreOrder, late_commit_is_not_overtaken_while_a_backlog_is_being_read) {
  const auto slow = database->connect();
  slow->begin();
  slow->writer().write(order("late", "1"));
  db->write(numbered(300, 30));
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "50") {
      slow->commit();
      slow->write({order("late", "2")});
    }
    return Outcome::delivered();
  });
  auto options = quick();
  options.max_batch_messages = 10;
  const auto relay = start(store, recorder, options);
  ASSERT_TRUE(arrive(302));
  EXPECT_TRUE(all_in_order(recorder.delivered(), 302));
}

TEST_F(StoreOrder, row_that_commits_between_two_sent_ones_is_not_marked_with_them) {
  const auto slow = database->connect();
  db->write({order(1, "1")});
  slow->begin();
  slow->writer().write(order(2, "bad"));
  db->write({order(3, "3")});
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "1") slow->commit();
    return refuse_bad(message);
  });
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(eventually([&] { return !database->refusals().empty() && database->pending() <= 1; }));
  EXPECT_TRUE(has(database->refusals().at(0), "PENDING"));
}

TEST_F(StoreOrder, three_relays_and_fifty_writers_keep_it_and_repeat_nothing) {
  const std::array relays{relay_to_recorder(), relay_to_recorder(), relay_to_recorder()};
  {
    std::vector<std::jthread> writers;
    writers.reserve(50);
    for (int key = 0; key < 50; ++key) {
      writers.emplace_back([&, key] {
        const auto connection = database->connect();
        const auto messages = numbered(100, 1, std::to_string(key));
        for (auto from = messages.begin(); from != messages.end(); from += 10) connection->write({from, from + 10});
      });
    }
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 5000));
  EXPECT_EQ(std::ranges::count_if(relays, [](const auto& relay) { return relay.stats().holds_lease; }), 1);
}

TEST_F(StoreOrder, rows_that_wait_among_gaps_keep_it_when_their_key_is_released) {
  db->write({order(0, "bad")});
  const std::vector<Message> behind = numbered(400, 1);
  for (const Message& message : behind) {
    db->write({message});
    db->begin();
    db->writer().write(message);
    db->rollback();
  }
  std::atomic<bool> mended = false;
  recorder.answer_with([&](const Delivery& message) { return mended ? Outcome::delivered() : refuse_bad(message); });
  auto options = quick();
  options.max_batch_messages = 20;
  for (const char* key : {"first", "second"}) {
    const auto relay = start(store, recorder, options);
    db->write({order(key, "1")});
    ASSERT_TRUE(pending_falls_to(401));
  }
  mended = true;
  const auto relay = start(store, recorder, options);
  ASSERT_TRUE(drains());
  Texts expected = payloads(behind);
  expected.insert(expected.begin(), {"1", "1", "bad"});
  EXPECT_EQ(payloads(recorder.delivered()), expected);
}

TEST_F(StoreOrder, ids_that_start_again_under_a_live_connection_lose_nothing) {
  const auto relay = relay_to_recorder();
  std::size_t total = 0;
  for (const int count : {5, 9, 3}) {
    db->write(numbered(count, 1, std::to_string(count)));
    ASSERT_TRUE(drains());
    EXPECT_TRUE(all_in_order(recorder.delivered(), total += static_cast<std::size_t>(count)));
    database->truncate();
  }
}

TEST_F(StoreOrder, row_that_reuses_the_id_of_one_in_flight_is_not_marked_for_it) {
  db->write({order(1, "old")});
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "old") {
      database->truncate();
      db->write({order(1, "new"), order(1, "newer")});
    }
    return Outcome::delivered();
  });
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(2));
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"old", "new", "newer"}));
}

TEST_F(StoreOrder, mark_is_void_though_its_last_row_has_been_written_again_with_the_same_ids) {
  Message paid = order(1, "paid");
  paid.message_id = "order-1-paid";
  db->write({order(1, "old"), paid});
  const auto session = store.backend().connect({});
  const auto anchor = session->scan({}).newest.value_or(outbox::detail::Anchor{});
  ASSERT_EQ(session->fetch({anchor, {1, 2}}).rows.size(), 2U);
  database->truncate();
  std::this_thread::sleep_for(1ms);
  db->write({order(2, "new"), paid});
  session->mark({anchor, {1, 2}, {}, {}});
  EXPECT_EQ(database->pending(), 2);
}

}  // namespace
}  // namespace support
