#include "support/stepped.hpp"

namespace support {
namespace {

using outbox::testing::ManualRelay;
using outbox::testing::MemoryConnection;
using Kit = Stepped;

std::string business_code(outbox::AnyWriter writer, const std::string& payload) {
  return writer.write({.aggregate_type = "Order", .aggregate_id = 7, .payload = payload, .headers = {{"a", "b"}}});
}

TEST_F(Kit, business_code_runs_on_an_erased_writer_or_transaction) {
  MemoryConnection connection{store};
  ManualRelay relay{store, recorder};
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN",
                    [&] { business_code(outbox::OutboxWriter{&connection}, "early"); }));

  connection.begin();
  business_code(outbox::OutboxWriter{&connection}, "rolled back");
  EXPECT_EQ(relay.step(), 0U);
  connection.rollback();

  outbox::Transaction transaction{&connection, relay};
  const std::string id = business_code(transaction, "kept");
  transaction.commit();
  ASSERT_EQ(relay.step(), 1U);
  const Delivery message = recorder.delivered().at(0);
  EXPECT_EQ(message.message_id, id);
  EXPECT_EQ(message.destination, "outbox.event.Order");
  EXPECT_EQ(message.headers, (outbox::Headers{{"a", "b"}}));
  EXPECT_EQ(payloads(store.messages()), Texts{"kept"});
  EXPECT_EQ(store.pending(), 0U);
}

TEST_F(Kit, transaction_wakes_its_relay_only_after_committing_a_message) {
  struct {
    int wakes = 0;
    void notify() { ++wakes; }
  } relay;
  MemoryConnection connection{store};
  outbox::Transaction{&connection, relay}.commit();
  outbox::Transaction{&connection, relay}.write(order(1, "dropped"));
  EXPECT_EQ(relay.wakes, 0);

  outbox::Transaction transaction{&connection, relay};
  transaction.write(order(1, "kept"));
  transaction.commit();
  EXPECT_EQ(relay.wakes, 1);
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "has ended", [&] { transaction.write(order(1, "late")); }));
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "has ended", [&] { transaction.commit(); }));
  EXPECT_EQ(payloads(store.messages()), Texts{"kept"});
}

TEST_F(Kit, script_answers_before_the_rule) {
  recorder.answer_with([](const Delivery& /*message*/) { return Outcome::refused("rule"); });
  recorder.answer_next(Outcome::delivered(), 2);
  commit(numbered(3, 3));
  EXPECT_EQ((ManualRelay{store, recorder, options}.step()), 2U);
  EXPECT_EQ(store.messages().at(2).last_error, "rule");
}

TEST_F(Kit, standby_takes_over_after_a_crash_only_when_the_lease_has_run_out) {
  ManualRelay{store, recorder, options}.step();
  commit(numbered(1, 1));
  ManualRelay standby{store, recorder, options};
  EXPECT_EQ(seconds_with_attempts(standby, 15), std::vector{10});
}

TEST_F(Kit, relay_that_lost_the_lease_forgets_what_it_had_read) {
  recorder.answer_next(Outcome::unavailable("down"), 2);
  commit(numbered(10, 10));
  ManualRelay frozen{store, recorder, options};
  frozen.step();
  clock.advance(11s);
  ManualRelay other{store, recorder, options};
  EXPECT_EQ(other.step(), 10U);
  other.stop();
  EXPECT_EQ(seconds_with_attempts(frozen, 5), std::vector<int>{});
  EXPECT_TRUE(frozen.stats().holds_lease);
}

TEST(MemorySession, moves_no_message_ahead_of_one_that_is_due_before_it) {
  const auto table = std::make_shared<outbox::detail::MemoryTable>();
  const outbox::detail::Time start;
  table->clock = [now = start]() mutable { return now += 2ms; };
  table->scheduled["a"].due = start + 3ms;
  table->scheduled["b"].due = start + 4ms;
  outbox::detail::MemorySession{table}.move_due();
  EXPECT_EQ(table->scheduled.contains("a"), table->scheduled.contains("b"));
}

TEST_F(Kit, ids_that_start_again_are_noticed) {
  ManualRelay relay{store, recorder, options};
  commit(numbered(3, 1));
  relay.step();
  store.truncate();
  commit(numbered(5, 1, "again"));
  relay.step();
  EXPECT_TRUE(all_in_order(recorder.delivered(), 8));
}

}  // namespace
}  // namespace support
