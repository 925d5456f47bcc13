#include "support/stepped.hpp"

namespace support {
namespace {

using outbox::testing::ManualRelay;
using outbox::testing::Status;
using Retry = Stepped;

TEST(Backoff, stays_within_its_cap_and_its_jitter_for_ever) {
  const outbox::Backoff backoff;
  EXPECT_EQ(backoff.delay(1, 0), 1s);
  EXPECT_EQ(backoff.delay(3, 0.5), 3600ms);
  for (const int failures : {7, 64, 2000, std::numeric_limits<int>::max()}) {
    EXPECT_EQ(backoff.delay(failures, 0), 60s);
    EXPECT_GE(backoff.delay(failures, 0.999999), 48s);
  }
}

TEST_F(Retry, refused_message_waits_twice_as_long_each_time_up_to_the_cap) {
  recorder.answer_with(refuse_bad);
  commit({order(1, "bad")});
  ManualRelay relay{store, recorder, options};
  EXPECT_EQ(seconds_with_attempts(relay, 200), (std::vector{0, 1, 3, 7, 15, 31, 63, 123, 183}));
  const auto row = store.messages().at(0);
  EXPECT_EQ(row.attempts, 9);
  EXPECT_EQ(row.last_error, "it is bad");
  EXPECT_EQ(row.status, Status::pending);
}

TEST_F(Retry, refused_message_holds_only_its_own_key) {
  recorder.answer_next(Outcome::refused("not yet"));
  commit({order(1, "a1"),
          order(1, "a2"),
          order(2, "b1"),
          {.aggregate_type = "Other", .aggregate_id = 1, .payload = "c1"}});
  ManualRelay relay{store, recorder, options};
  relay.step();
  commit({order(1, "a3")});
  relay.step();
  EXPECT_EQ(delivered(), (Texts{"b1", "c1"}));
  EXPECT_EQ(relay.stats().waiting_keys, 1U);
  EXPECT_EQ(relay.stats().pending, 3U);
  EXPECT_EQ(relay.stats().buffered_bytes, 0U);
  clock.advance(1s);
  relay.step();
  EXPECT_EQ(delivered(), (Texts{"b1", "c1", "a1", "a2", "a3"}));
}

TEST_F(Retry, messages_without_a_key_do_not_wait_for_each_other) {
  recorder.answer_with(refuse_bad);
  commit({order("", "bad"), order("", "good")});
  ManualRelay{store, recorder, options}.step();
  EXPECT_EQ(delivered(), Texts{"good"});
}

TEST_F(Retry, max_attempts_turns_a_message_dead_and_releases_its_key) {
  recorder.answer_with(refuse_bad);
  options.max_attempts = 3;
  commit({order(1, "bad"), order(1, "next")});
  ManualRelay relay{store, recorder, options};
  EXPECT_EQ(seconds_with_attempts(relay, 20), (std::vector{0, 1, 3}));
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"bad", "bad", "bad", "next"}));
  EXPECT_EQ(store.messages().at(0).status, Status::dead);
  EXPECT_EQ(relay.stats().dead, 1U);
  EXPECT_EQ(relay.stats().pending, 0U);
  EXPECT_TRUE(has(log.text(), "is DEAD: it is bad"));
}

TEST_F(Retry, dead_message_releases_its_key_only_once_the_table_shows_it) {
  options.max_attempts = 1;
  commit({order(1, "bad"), order(1, "next")});
  recorder.answer_with([&](const Delivery& message) {
    store.set_available(message.payload != "bad");
    return refuse_bad(message);
  });
  ManualRelay relay{store, recorder, options};
  seconds_with_attempts(relay, 3);
  EXPECT_EQ(delivered(), Texts{});
  store.set_available(true);
  seconds_with_attempts(relay, 6);
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"bad", "next"}));
}

TEST_F(Retry, next_lease_holder_honours_the_wait_and_the_key) {
  recorder.answer_with(refuse_bad);
  commit({order(1, "bad"), order(1, "behind")});
  ManualRelay first{store, recorder, options};
  seconds_with_attempts(first, 7);
  first.stop();
  ManualRelay second{store, recorder, options};
  EXPECT_EQ(seconds_with_attempts(second, 10), std::vector{8});
  EXPECT_EQ(delivered(), Texts{});
}

TEST_F(Retry, thousands_of_refused_keys_are_each_tried_six_times_a_minute) {
  int refusals = 0;
  std::vector<Message> bad = numbered(5000, 5000);
  for (Message& message : bad) message.payload = "bad";
  commit(bad);
  ManualRelay relay{store, [&](const Delivery& message) { return ++refusals, refuse_bad(message); }, options};
  seconds_with_attempts(relay, 60);
  EXPECT_EQ(refusals, 6 * 5000);
  EXPECT_LT(log.lines(), 10);
}

TEST_F(Retry, healthy_message_does_not_queue_behind_retries_that_are_due) {
  recorder.answer_with([](const Delivery& message) {
    return message.payload == "healthy" ? Outcome::delivered() : Outcome::refused("no");
  });
  commit(numbered(2000, 2000));
  ManualRelay relay{store, recorder, options};
  relay.step();
  clock.advance(1s);
  commit({order("other", "healthy")});
  relay.step();
  const Texts tried = payloads(recorder.attempts());
  ASSERT_EQ(tried.size(), 4001U);
  EXPECT_LT(std::ranges::find(tried, "healthy") - tried.begin(), 2010);
}

TEST_F(Retry, past_max_waiting_bytes_new_messages_stay_in_the_table_and_the_log_says_so) {
  options.max_waiting_bytes = 2000;
  recorder.answer_next(Outcome::refused("no"), 10);
  commit(numbered(10, 10));
  ManualRelay relay{store, recorder, options};
  relay.step();
  commit({order("other", "11")});
  EXPECT_EQ(relay.step(), 0U);
  EXPECT_TRUE(has(log.text(), "max_waiting_bytes"));
  clock.advance(1s);
  EXPECT_EQ(relay.step(), 11U);
}

}  // namespace
}  // namespace support
