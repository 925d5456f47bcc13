#include "support/operating.hpp"

namespace support {
namespace {

using Mending = Operating;

TEST_F(Mending, retry_and_skip_reach_a_relay_that_would_wait_for_an_hour) {
  recorder.answer_with(refuse_bad);
  db->write({order(1, "bad"), order(1, "behind"), order(2, "bad too")});
  const auto relay = patient_relay();
  ASSERT_TRUE(eventually([&] { return database->refusals().size() == 2; }));
  EXPECT_EQ(operations.retry({.ids = {1, 2}}).changed, 1U);
  ASSERT_TRUE(eventually([&] { return count("attempts = 2") == 1; }));
  EXPECT_EQ(operations.skip({.ids = {1}}).changed, 1U);
  ASSERT_TRUE(pending_falls_to(1));
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"bad", "bad too", "bad", "behind"}));

  recorder.answer_with([](const Delivery& /*message*/) { return Outcome::delivered(); });
  EXPECT_EQ(operations.retry({.status = MessageStatus::dead}).changed, 1U);
  ASSERT_TRUE(arrive(2));
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"behind", "bad"}));
  EXPECT_TRUE(
      fails(ErrorKind::invalid_option, "replay", [&] { operations.retry({.status = MessageStatus::published}); }));
}

TEST_F(Mending, message_that_is_skipped_in_an_outage_is_not_sent_from_memory_though_a_backlog_has_paused_the_reading) {
  db->write(numbered(200, 5));
  std::atomic<bool> down = true;
  recorder.answer_with(
      [&](const Delivery& /*message*/) { return down ? Outcome::unavailable("down") : Outcome::delivered(); });
  const auto relay =
      start(store, recorder, {.retry = {.initial = 1h, .cap = 1h}, .max_batch_messages = 20, .log = log.logger()});
  ASSERT_TRUE(eventually([&] { return recorder.attempts().size() == 2; }));
  down = false;
  EXPECT_EQ(operations.skip({.ids = {3, 9, 30, 150}}).changed, 4U);
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 196));
}

TEST_F(Mending, message_that_is_skipped_behind_one_in_flight_is_not_sent) {
  db->write(numbered(3, 1));
  outbox::Relay<outbox::testing::RecordingPublisher> relay{store, recorder, quick()};
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload != "1") return Outcome::delivered();
    operations.skip({.ids = {2}});
    // Once the relay shows the pause, it has seen the skip too.
    operations.pause();
    EXPECT_TRUE(eventually([&] { return relay.stats().paused; }));
    operations.resume();
    return Outcome::delivered();
  });
  relay.start();
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"1", "3"}));
}

TEST_F(Mending, pause_holds_every_relay_and_one_that_starts_later_until_resume) {
  {
    const auto first = relay_to_recorder();
    operations.pause();
    ASSERT_TRUE(eventually([&] { return first.stats().paused; }));
    db->write(numbered(10, 2));
    EXPECT_EQ(operations.status().problems, Texts{"Delivery is paused."});
  }
  const auto second = relay_to_recorder();
  ASSERT_TRUE(eventually([&] { return second.stats().paused; }));
  std::this_thread::sleep_for(700ms);
  EXPECT_EQ(recorder.attempts().size(), 0U);
  operations.resume();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 10));
}

TEST_F(Mending, replay_sends_what_it_showed_under_the_same_ids_and_nothing_newer) {
  const auto relay = patient_relay();
  db->write(numbered(6000, 10));
  ASSERT_TRUE(drains());
  const outbox::Extent dry = operations.replay({.aggregate_id = "3"}, {.dry_run = true});
  EXPECT_TRUE(dry.matched == 600 && dry.changed == 0 && dry.first_id == 4 && dry.last_id == 5994);
  EXPECT_EQ(database->pending(), 0);

  const auto write_meanwhile = [&](const outbox::Extent& extent) {
    if (extent.counting || extent.changed > 0) return;
    db->write({order("newer", "1")});
    EXPECT_TRUE(drains());
  };
  EXPECT_EQ(operations.replay({}, {.progress = write_meanwhile}).changed, 6000U);
  ASSERT_TRUE(drains());
  const Audit audit{recorder.delivered()};
  EXPECT_EQ((std::array{audit.distinct, audit.repeats}), (std::array<std::size_t, 2>{6001, 6000}));
}

TEST_F(Mending, purge_takes_only_published_rows_unless_told_and_waits_for_no_writer) {
  add_old("PUBLISHED", 2);
  const auto open = database->connect();
  open->begin();
  open->writer().write(order(1, "open"));
  for (const char* status : {"PENDING", "DEAD", "PUBLISHED"}) add_old(status, 2);
  database->run(
      "INSERT INTO outbox_messages (aggregate_type, payload, status, created_at, published_at) VALUES ('Late', '', "
      "'PUBLISHED', '2020-01-01', '2100-01-01')");
  EXPECT_EQ(operations.purge({.older_than = 24h}, {.dry_run = true}).matched, 4U);
  EXPECT_EQ(count("TRUE"), 9);
  EXPECT_EQ(operations.purge({.older_than = 24h}).changed, 4U);
  EXPECT_EQ(operations.purge({.status = MessageStatus::dead}).changed, 2U);
  open->commit();
  EXPECT_EQ(database->run("SELECT aggregate_type FROM outbox_messages ORDER BY id"),
            (Texts{"Order", "Old", "Old", "Late"}));
}

TEST_F(Mending, command_wakes_a_relay_that_follows_the_log) {
  const outbox::Store following = on_mysql ? outbox::Store{outbox::MySqlStore{database->url(), {.binlog = true}}}
                                           : outbox::PostgresStore{database->url(), {.listen_notify = true}};
  following.migrate();
  const auto watch = following.backend().watch({});
  ASSERT_TRUE(eventually([&] { return !watch->wait({}); }));
  operations.pause();
  EXPECT_TRUE(eventually([&] { return watch->wait({}); }, 10s));
}

}  // namespace
}  // namespace support
