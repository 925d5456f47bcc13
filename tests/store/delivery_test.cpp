// The guarantees, on every store.
#include <future>

#include "support/stores.hpp"

namespace support {
namespace {

using Store = OnAnyStore;

TEST_F(Store, message_exists_exactly_when_its_transaction_commits) {
  const auto relay = relay_to_recorder();
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN", [&] { db->writer().write(order(1, "outside")); }));
  db->begin();
  db->writer().write(order(1, "rolled back"));
  db->rollback();
  const Texts ids = db->write({order(1, "kept")});
  ASSERT_TRUE(drains());
  ASSERT_EQ(payloads(recorder.delivered()), Texts{"kept"});
  EXPECT_EQ(recorder.delivered()[0].message_id, ids.at(0));
  EXPECT_EQ(recorder.delivered()[0].destination, "outbox.event.Order");
}

TEST_F(Store, racing_migrations_all_succeed) {
  const std::string longest(48, 't');
  std::vector<std::future<void>> racers(8);
  for (auto& racer : racers) racer = std::async(std::launch::async, [&] { database->store(longest).migrate(); });
  for (auto& racer : racers) EXPECT_NO_THROW(racer.get());
  EXPECT_NO_THROW(database->store(longest).verify());
}

TEST_F(Store, migration_of_a_current_schema_waits_for_no_writer) {
  db->begin();
  db->writer().write(order(1, "open"));
  EXPECT_NO_THROW(store.migrate());
  db->commit();
  EXPECT_EQ(database->pending(), 1);
}

TEST_F(Store, every_field_arrives_as_it_was_written_or_scheduled) {
  const std::string text = R"(x'); DROP TABLE t; -- \' \ " ? %s $1 \x41 😀 )";
  const Texts bodies{"",
                     std::string("\0'\\\"%s\r\n\xFF", 9),
                     R"({"b": 1.0,  "a":1e2})",
                     noise(30'000),
                     noise(30'001),
                     noise(outbox::max_payload_bytes - 1024)};
  std::vector<Message> messages;
  for (const std::string& body : bodies) {
    messages.push_back(
        {text, text, text, body, {{text, text}, {"empty", ""}}, text, text + std::to_string(messages.size())});
  }
  messages.back().headers["h"] = std::string(60'000, '\1');
  db->write(messages);
  for (const Message& message : messages) db->schedule(message, 0s);
  recorder.answer_next(Outcome::refused(text));
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(2 * messages.size()));
  std::size_t at = 0;
  for (const Delivery& got : recorder.delivered()) {
    const Message& sent = messages[at++ % messages.size()];
    EXPECT_EQ((Texts{got.aggregate_type, got.aggregate_id, got.event_type, got.destination}), Texts(4, text));
    EXPECT_EQ(got.message_id, sent.message_id);
    EXPECT_TRUE(got.payload == sent.payload && got.headers == sent.headers) << at;
  }
  ASSERT_TRUE(drains());
  EXPECT_EQ(database->refusals(), Texts{"PUBLISHED 1 " + text});
}

TEST_F(Store, list_of_any_length_keeps_its_order) {
  std::vector<Message> messages = numbered(20'000, 100);
  for (int i = 0; i < 9000; ++i) messages[5].headers[std::to_string(i)] = "";
  db->write(messages);
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 20'000));
}

TEST_F(Store, refusal_is_recorded_with_its_wait_and_max_attempts_ends_it) {
  recorder.answer_with(refuse_bad);
  db->write({order(1, "bad"), order(1, "behind")});
  auto options = quick();
  options.retry = {.initial = 1500ms, .cap = 1500ms, .jitter = 0};
  options.max_attempts = 2;
  const auto began = Clock::now();
  {
    const auto first = start(store, recorder, options);
    ASSERT_TRUE(eventually([&] { return !database->refusals().empty(); }));
  }
  const auto successor = start(store, recorder, options);
  ASSERT_TRUE(drains());
  EXPECT_GE(seconds_since(began), 1.5);
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"bad", "bad", "behind"}));
  EXPECT_EQ(database->refusals(), Texts{"DEAD 2 it is bad"});
}

TEST_F(Store, outage_of_the_broker_costs_no_attempt) {
  db->write(numbered(100, 10));
  recorder.answer_next(Outcome::unavailable("down"), 5);
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 100));
  EXPECT_EQ(database->refusals(), Texts{});
}

TEST_F(Store, deadlock_of_one_mark_among_ordinary_and_delayed_messages_needs_no_restart) {
  const outbox::Store failing = database->fail_one_mark();
  db->write(numbered(100, 10));
  for (const Message& message : numbered(100, 10, "delayed")) db->schedule(message, 50ms);
  auto options = quick();
  options.log = [&, logger = log.logger()](outbox::LogLevel level, std::string_view line) {
    if (has(line, "MySQL error 1213")) Sql{database->url()}.run("DELETE FROM broken");
    logger(level, line);
  };
  const auto relay = start(failing, recorder, options);
  ASSERT_TRUE(arrive(200));
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.attempts(), 200));
  EXPECT_TRUE(has(log.text(), "the relay will retry"));
}

TEST_F(Store, lease_is_with_one_at_a_time_until_it_is_released_or_runs_out) {
  const auto session = store.backend().connect({});
  EXPECT_EQ(session->claim_lease("a'", 1h), "a'");
  EXPECT_EQ(session->claim_lease("b", 1h), "a'");
  EXPECT_FALSE(session->renew_lease("b", 1h, ""));
  session->release_lease("b");
  EXPECT_TRUE(session->renew_lease("a'", 1ms, ""));
  EXPECT_TRUE(eventually([&] { return session->claim_lease("b", 1h) == "b"; }));
  EXPECT_FALSE(session->renew_lease("a'", 1h, ""));
  session->release_lease("b");
  EXPECT_EQ(session->claim_lease("c", 1h), "c");
}

TEST_F(Store, confirm_marks_the_rows_whose_id_and_message_id_agree) {
  const Texts ids = db->write(numbered(3, 1));
  const auto session = store.backend().connect({});
  const std::vector<outbox::detail::RowName> rows{{1, ids[0]}, {2, ids[2]}, {3, ids[2] + " "}, {99, "\\'"}};
  EXPECT_EQ(session->confirm(rows), 1U);
  EXPECT_EQ(database->pending(), 2);
  EXPECT_NE(session->identity(), "");
}

}  // namespace
}  // namespace support
