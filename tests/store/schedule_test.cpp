#include <set>

#include "support/stores.hpp"

namespace support {
namespace {

using Scheduling = OnAnyStore;

TEST_F(Scheduling, message_is_not_sent_early_and_takes_its_place_when_due) {
  const auto began = Clock::now();
  db->schedule(order(1, "long ago"), std::chrono::sys_days{std::chrono::year{1969} / 7 / 20});
  db->schedule(order(1, "by delay"), 1s);
  const std::string id = db->schedule(order(1, "by time"), std::chrono::system_clock::now() + 1500ms);
  db->schedule(order(1, "next year"), std::chrono::years{1});
  db->write({order(1, "written later")});
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(eventually([&] { return database->scheduled() <= 2; }));
  EXPECT_GE(seconds_since(began), 1);
  ASSERT_TRUE(arrive(4));
  EXPECT_GE(seconds_since(began), 1.5);
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"written later", "long ago", "by delay", "by time"}));
  EXPECT_EQ(recorder.delivered().back().message_id, id);
  EXPECT_EQ(database->scheduled(), 1);
}

TEST_F(Scheduling, is_part_of_the_transaction_and_so_is_cancelling) {
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN", [&] { db->writer().schedule(order(1, ""), 0s); }));
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN", [&] { db->writer().cancel("id"); }));
  db->begin();
  db->writer().schedule(order(1, "rolled back"), 0s);
  db->rollback();
  const std::string kept = db->schedule(order(1, "kept"), 0s);
  const std::string cancelled = db->schedule(order(1, "cancelled"), 0s);
  db->begin();
  EXPECT_TRUE(db->writer().cancel(kept));
  db->rollback();
  EXPECT_FALSE(db->cancel(cancelled + " "));
  EXPECT_TRUE(db->cancel(cancelled));
  EXPECT_FALSE(db->cancel(cancelled));

  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(1));
  EXPECT_FALSE(db->cancel(kept));
  EXPECT_EQ(database->scheduled(), 0);
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.delivered()), Texts{"kept"});
}

TEST_F(Scheduling, id_that_is_taken_or_a_senseless_time_is_refused_and_the_transaction_goes_on) {
  Message reminder{.aggregate_type = "T", .payload = "old", .message_id = "reminder-7"};
  db->schedule(reminder, 1h);
  reminder.payload = "new";
  db->begin();
  outbox::AnyWriter writer = db->writer();
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "cancel that one first", [&] { writer.schedule(reminder, 0s); }));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "2170",
                    [&] { writer.schedule(order(1, ""), std::chrono::system_clock::time_point::max()); }));
  EXPECT_TRUE(
      fails(ErrorKind::invalid_message, "unit", [&] { writer.schedule(order(1, ""), std::chrono::hours::min()); }));
  EXPECT_TRUE(writer.cancel("reminder-7"));
  writer.schedule(reminder, 0s);
  db->commit();
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(1));
  EXPECT_EQ(payloads(recorder.delivered()), Texts{"new"});
}

TEST_F(Scheduling, open_cancel_holds_up_no_other_message_and_its_rollback_releases_its_own) {
  const std::string id = db->schedule(order(1, "held"), -1s);
  db->schedule(order(2, "other"), 0s);
  const auto cancelling = database->connect();
  cancelling->begin();
  EXPECT_TRUE(cancelling->writer().cancel(id));
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(1));
  cancelling->rollback();
  ASSERT_TRUE(arrive(2));
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"other", "held"}));
  EXPECT_FALSE(has(log.text(), "retry"));
}

TEST_F(Scheduling, cancel_holds_up_no_neighbouring_id_whether_or_not_it_finds_its_own) {
  const auto named = [](const char* id) { return Message{.aggregate_type = "T", .message_id = id}; };
  db->schedule(named("d"), 1h);
  const auto open = database->connect();
  open->begin();
  EXPECT_FALSE(open->writer().cancel("b"));
  EXPECT_TRUE(open->writer().cancel("d"));
  // A wait would outlast the server's patience or the test's.
  for (const char* id : {"a", "c", "e"}) db->schedule(named(id), 1h);
  open->commit();
  EXPECT_EQ(database->scheduled(), 3);
}

TEST_F(Scheduling, many_due_together_enter_once_and_in_order_though_replies_are_lost) {
  const auto due = std::chrono::system_clock::now();
  db->begin();
  for (const Message& message : numbered(1500, 3)) db->writer().schedule(message, due);
  db->commit();
  std::atomic<int> moves = 0;
  const auto lossy = losing_replies(store, [&](std::string_view call) { return call == "move" && ++moves <= 2; });
  const auto relay = start(lossy, recorder, quick());
  ASSERT_TRUE(eventually([&] { return database->scheduled() == 0; }));
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1500));
}

TEST_F(Scheduling, message_enters_behind_a_backlog_that_has_paused_the_reading) {
  db->write(numbered(200, 200));
  recorder.answer_with([](const Delivery& /*message*/) { return Outcome::unavailable("down"); });
  auto options = quick();
  options.max_batch_messages = 5;
  const auto relay = start(store, recorder, options);
  ASSERT_TRUE(logs("is unavailable"));
  db->schedule(order(1, "999"), 50ms);
  EXPECT_TRUE(pending_falls_to(201));
}

TEST_F(Scheduling, each_message_is_cancelled_or_enters_once_while_two_movers_race_the_canceller) {
  std::set<std::string> expected;
  {
    // As two relays would that both believed they held the lease.
    const auto move = [&](const std::stop_token& stop) {
      for (const auto session = store.backend().connect({}); !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
        session->move_due();
      }
    };
    const std::array movers{std::jthread{move}, std::jthread{move}};
    // The head start grows after each race that the canceller wins and shrinks after each that it loses.
    std::array<int, 2> races{};
    for (Clock::duration head_start = 0ms; races[0] < 40 || races[1] < 40;) {
      const Texts ids = db->committing([delay = 5ms + std::max(-head_start, Clock::duration{})](outbox::AnyWriter to) {
        return Texts{to.schedule(order("", ""), delay), to.schedule(order("", ""), delay)};
      });
      std::this_thread::sleep_for(head_start);
      db->begin();
      // In reverse, which would deadlock with a mover that waited.
      for (const std::string& id : {ids[1], ids[0]}) {
        const bool cancelled = db->writer().cancel(id);
        if (!cancelled) expected.insert(id);
        ++races.at(cancelled ? 1 : 0);
        head_start += cancelled ? 200us : -200us;
      }
      db->commit();
    }
  }
  EXPECT_EQ(database->scheduled(), 0);
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  std::multiset<std::string> arrived;
  for (const Delivery& message : recorder.delivered()) arrived.insert(message.message_id);
  EXPECT_TRUE(std::ranges::equal(arrived, expected)) << arrived.size() << " arrived of " << expected.size();
}

}  // namespace
}  // namespace support
