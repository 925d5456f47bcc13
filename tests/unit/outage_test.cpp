#include "support/stepped.hpp"

namespace support {
namespace {

using outbox::testing::ManualRelay;
using Outage = Stepped;

Outcome down(const Delivery& /*message*/) { return Outcome::unavailable("connection refused"); }

TEST_F(Outage, is_probed_with_one_message_of_another_key_each_time_and_costs_no_attempts) {
  recorder.answer_with(down);
  options.max_attempts = 1;
  commit(numbered(300, 100));
  ManualRelay relay{store, recorder, options};
  EXPECT_EQ(seconds_with_attempts(relay, 130), (std::vector{0, 1, 3, 7, 15, 31, 63, 123}));
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"1", "100", "2", "99", "3", "98", "4", "97", "5"}));
  EXPECT_EQ(relay.stats().routes.at(0).unavailable_for, 130s);
  EXPECT_EQ(relay.stats().routes.at(0).error, "connection refused");
  EXPECT_EQ(store.pending(), 300U);

  recorder.answer_with({});
  EXPECT_EQ(seconds_with_attempts(relay, 60), std::vector{53});
  EXPECT_TRUE(all_in_order(recorder.delivered(), 300));
  EXPECT_EQ(relay.stats().routes.at(0).unavailable_for, std::nullopt);
  for (const auto& row : store.messages()) EXPECT_EQ(row.attempts, 0);
}

TEST_F(Outage, with_a_single_key_backs_off_the_same_way) {
  recorder.answer_with(down);
  commit(numbered(3, 1));
  ManualRelay relay{store, recorder, options};
  EXPECT_EQ(seconds_with_attempts(relay, 20), (std::vector{0, 1, 3, 7, 15}));
  EXPECT_TRUE(has(log.text(), "route 'default' is unavailable, retrying in 4 s: connection refused"));
}

TEST_F(Outage, message_that_always_times_out_holds_only_its_key_even_if_that_key_fills_the_buffer) {
  options.max_batch_messages = 10;
  recorder.answer_with(
      [](const Delivery& message) { return message.aggregate_id == "0" ? down(message) : Outcome::delivered(); });
  commit(numbered(100, 1));
  commit({order("other", "a")});
  ManualRelay relay{store, recorder, options};
  EXPECT_EQ(relay.step(), 1U);
  seconds_with_attempts(relay, 40);
  commit({order("other", "b")});
  EXPECT_EQ(relay.step(), 1U);
  EXPECT_EQ(relay.stats().routes.at(0).unavailable_for, std::nullopt);
  EXPECT_EQ(store.messages().at(0).attempts, 0);
}

TEST_F(Outage, run_of_messages_that_time_out_does_not_hide_a_route_that_works) {
  recorder.answer_with(
      [](const Delivery& message) { return message.payload == "21" ? Outcome::delivered() : down(message); });
  commit(numbered(21, 21));
  ManualRelay relay{store, recorder, options};
  EXPECT_EQ(relay.step(), 1U);
}

TEST_F(Outage, message_that_breaks_every_batch_it_is_in_ends_up_alone) {
  const Batched fragile{[&](std::span<const Delivery> batch) {
    const bool broken = std::ranges::any_of(batch, [](const Delivery& message) { return message.aggregate_id == "7"; });
    std::vector<Outcome> outcomes;
    for (const Delivery& message : batch) outcomes.push_back(broken ? down(message) : recorder(message));
    return outcomes;
  }};
  commit(numbered(1000, 50));
  ManualRelay relay{store, fragile, options};
  seconds_with_attempts(relay, 3);
  EXPECT_TRUE(all_in_order(recorder.delivered(), 980));
  EXPECT_EQ(relay.stats().refused, 0U);
}

TEST_F(Outage, batch_publisher_that_throws_or_miscounts_loses_nothing) {
  int calls = 0;
  const Batched faulty{[&](std::span<const Delivery> batch) {
    if (++calls == 1) throw std::runtime_error{"socket closed"};
    return std::vector(batch.size() + (calls == 2 ? 1 : 0), Outcome::delivered());
  }};
  commit(numbered(5, 5));
  ManualRelay relay{store, faulty, options};
  seconds_with_attempts(relay, 2);
  EXPECT_EQ(store.pending(), 5U);
  EXPECT_TRUE(has(log.text(), "socket closed"));
  EXPECT_TRUE(has(log.text(), "gave 2 outcomes for 1 messages"));
  seconds_with_attempts(relay, 1);
  EXPECT_EQ(store.pending(), 0U);
  EXPECT_EQ(relay.stats().refused, 0U);
}

TEST_F(Outage, of_the_database_for_longer_than_the_lease_repeats_nothing) {
  commit(numbered(50, 50));
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "1") store.set_available(false);
    return Outcome::delivered();
  });
  ManualRelay relay{store, recorder, options};
  seconds_with_attempts(relay, 60);
  EXPECT_EQ(relay.stats().unsettled, 1U);
  EXPECT_TRUE(relay.stats().database_error);
  EXPECT_LT(log.lines(), 20);

  store.set_available(true);
  seconds_with_attempts(relay, 6);
  EXPECT_TRUE(all_in_order(recorder.delivered(), 50));
  EXPECT_EQ(store.pending(), 0U);
  EXPECT_FALSE(relay.stats().database_error);
}

TEST_F(Outage, of_one_route_holds_up_no_other_and_keeps_little_in_memory) {
  options.max_batch_messages = 10;
  const outbox::testing::RecordingPublisher other;
  ManualRelay relay{store, outbox::Router{}.add("other", other).add("*", recorder), options};

  recorder.answer_with(down);
  commit(numbered(1000, 7));
  commit({{.aggregate_type = "Order", .aggregate_id = 0, .payload = "1", .destination = "other"}});
  relay.step();
  EXPECT_EQ(other.delivered().size(), 1U);
  EXPECT_LE(relay.stats().buffered_bytes, 3U * 30U);

  recorder.answer_with({});
  commit({order(0, "1001")});
  seconds_with_attempts(relay, 2);
  EXPECT_TRUE(all_in_order(recorder.delivered(), 1001));
}

}  // namespace
}  // namespace support
