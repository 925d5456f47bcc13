#include "support/operating.hpp"

namespace support {
namespace {

using Status = Operating;
using Deliverer = outbox::OutboxStatus::Deliverer;

TEST_F(Status, is_healthy_while_idle_and_then_shows_a_stall_with_its_age_and_cause) {
  EXPECT_EQ(operations.status().problems, Texts{"No relay holds the lease."});
  auto options = quick();
  options.lease = 3s;
  std::array relays{start(store, recorder, options), start(store, recorder, options)};
  ASSERT_TRUE(eventually([&] { return !operations.status().routes.empty(); }));
  // Longer than the lease and the stall limit.
  for (const auto began = Clock::now(); seconds_since(began) < 4; std::this_thread::sleep_for(100ms)) {
    ASSERT_EQ(operations.status({.stall_after = 1ms}).problems, Texts{});
  }
  EXPECT_FALSE(relays[0].stats().database_error || relays[1].stats().database_error);
  EXPECT_EQ(operations.status().lease_holder, relays[1].stats().lease_holder);

  recorder.answer_with([](const Delivery& /*message*/) { return Outcome::unavailable("it is \x1b down"); });
  const auto began = Clock::now();
  db->write(numbered(10, 10));
  outbox::OutboxStatus status;
  ASSERT_TRUE(eventually([&] { return (status = operations.status({.stall_after = 1s})).problems.size() == 2; }));
  EXPECT_EQ(status.pending, 10U);
  for (const auto& age : {status.oldest_pending_age, status.routes.at(0).unavailable_for}) {
    EXPECT_GT(age, 500ms);
    EXPECT_LE(age, Clock::now() - began + 100ms);
  }
  EXPECT_TRUE(has(status.problems[0], "The route 'default' has been unavailable for"));
  EXPECT_TRUE(has(status.problems[0], "it is \\x1b down"));
  EXPECT_TRUE(has(status.problems[1], "has waited"));

  operations.skip({});
  EXPECT_TRUE(eventually([&] { return operations.status().healthy(); })) << "an outage that holds nothing up";
  for (auto& relay : relays) relay.stop();
  status = operations.status();
  EXPECT_TRUE(status.deliverer == Deliverer::none && status.routes.empty());
}

TEST_F(Status, latency_runs_from_the_creation_of_a_row_whoever_wrote_it) {
  const auto began = Clock::now();
  db->write(numbered(10, 10));
  std::this_thread::sleep_for(1s);
  const auto relay = patient_relay(1500ms);
  std::optional<outbox::RecentLatency> latency;
  ASSERT_TRUE(eventually([&] { return (latency = operations.status().latency).has_value(); }));
  const outbox::Seconds median = latency.value_or(outbox::RecentLatency{}).p50;
  EXPECT_GT(median, 900ms);
  EXPECT_LT(median.count(), 1.1 * seconds_since(began));
  EXPECT_EQ(relay.stats().latency.count, 10U);
}

TEST_F(Status, counts_each_kind_of_row_and_names_the_blocked_keys) {
  add_old("DEAD", 3);
  db->write({order(1, "bad"), order(1, "2"), order(2, "fine"), order(1, "3"), order("", "bad"), order("", "fine")});
  db->schedule(order(1, "later"), 1h);
  recorder.answer_with(refuse_bad);
  const auto relay = patient_relay();
  ASSERT_TRUE(eventually([&] { return database->refusals().size() == 2 && database->pending() == 4; }));
  const outbox::OutboxStatus status = operations.status();
  EXPECT_EQ((std::array{status.pending, status.dead, status.scheduled, status.blocked_keys}),
            (std::array<std::uint64_t, 4>{4, 3, 1, 2}));
  const auto keys = operations.blocked();
  ASSERT_EQ(keys.size(), 2U);
  EXPECT_EQ((Texts{keys[0].head.aggregate_id, keys[0].head.last_error}), (Texts{"1", "it is bad"}));
  EXPECT_EQ((std::array{keys[0].behind, keys[1].behind}), (std::array<std::size_t, 2>{2, 0}));
}

TEST_F(Status, shows_confirm_only_while_no_relay_works_and_a_scheduled_message_that_nobody_moves) {
  db->schedule(order(1, "1"), -1h);
  const auto session = store.backend().connect({});
  session->report(outbox::detail::Report{}.text());
  EXPECT_EQ(operations.status().deliverer, Deliverer::debezium);
  EXPECT_TRUE(has(operations.status().problems.at(0), "A scheduled message has been due for 1 h"));
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "Debezium", [&] { operations.replay({}); }));
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "Debezium", [&] { operations.pause(); }));
  database->run("UPDATE outbox_messages_state SET reported_at = '2020-01-01'");
  EXPECT_TRUE(has(operations.status().problems.at(0), "start confirm and not a relay"));
  session->claim_lease("relay", 1h);
  session->renew_lease("relay", 1h, outbox::detail::Report{"relay", 7, {}, {}}.text());
  session->report(outbox::detail::Report{}.text());
  EXPECT_EQ(operations.status().messages_per_second, 7);
  session->renew_lease("relay", 1h, "[not ours");
  EXPECT_EQ(operations.status().deliverer, Deliverer::relay);
}

TEST_F(Status, list_pages_through_sparse_matches_and_every_filter_narrows_it) {
  db->write({{"T'", "k ", "E", "first", {{"h", "v"}}, "d", "m"}});
  for (int i = 0; i < 5; ++i) add_old("PUBLISHED", 5000);
  add_old("DEAD", 2);
  db->write({order(1, "last")});
  const auto ids = [&](const outbox::Filter& filter) {
    std::vector<std::int64_t> found;
    outbox::PageRequest request{.limit = 1};
    do {
      const outbox::MessagePage page = operations.list(filter, request);
      for (const outbox::MessageRow& row : page.messages) found.push_back(row.id);
      request.from_id = page.next_id;
    } while (request.from_id);
    return found;
  };
  using Ids = std::vector<std::int64_t>;
  const outbox::Timestamp in_2021 = outbox::detail::parse_time("2021-01-01");
  for (const outbox::Filter& filter : std::vector<outbox::Filter>{{.ids = {1, -7}},
                                                                  {.message_id = "m"},
                                                                  {.aggregate_type = "T'"},
                                                                  {.aggregate_id = "k "},
                                                                  {.event_type = "E"},
                                                                  {.destination = "d"}}) {
    EXPECT_EQ(ids(filter), Ids{1});
  }
  EXPECT_EQ(ids({.aggregate_id = "k"}), Ids{});
  EXPECT_EQ(ids({.destination = "outbox.event.Order"}), Ids{25'004});
  EXPECT_EQ(ids({.status = MessageStatus::pending}), (Ids{25'004, 1}));
  EXPECT_EQ(ids({.since = in_2021}), (Ids{25'004, 1}));
  EXPECT_EQ(ids({.status = MessageStatus::dead, .until = in_2021, .older_than = 24h}), (Ids{25'003, 25'002}));
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "UTF-8", [&] { operations.list({.aggregate_id = "\xFF"}); }));

  const outbox::MessageRow row = operations.show({.message_id = "m"}).value_or(outbox::MessageRow{});
  EXPECT_TRUE(row.payload == "first" && row.headers == (outbox::Headers{{"h", "v"}}) && !row.published_at);
  EXPECT_LT(abs(row.created_at - std::chrono::system_clock::now()), 10min);
  EXPECT_FALSE(operations.show({.ids = {0}}));
}

}  // namespace
}  // namespace support
