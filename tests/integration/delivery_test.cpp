// Guarantees 2 and 4: at least once, and failures that stay where they are.
#include <atomic>
#include <latch>

#include "support/fixture.hpp"

namespace support {
namespace {

using Delivering = OnServers;
using ExclusiveDelivering = OnServers;

TEST_F(Delivering, row_stays_pending_until_the_broker_acknowledges_and_a_repeat_keeps_its_id) {
  Proxy proxy{redis_server().port};
  const AtExit rule = proxy.follow([](Proxy::Flow flow, std::string& /*bytes*/) {
    return flow == Proxy::Flow::to_client ? Proxy::Verdict::swallow : Proxy::Verdict::pass;
  });
  const std::string id = commit(numbered(1, 1)).front();
  const auto relay =
      start(store, outbox::RedisPublisher{redis_server().at(proxy.port()).url(), {.timeout = 200ms}}, quick());
  ASSERT_TRUE(eventually([&] { return stream().size() >= 2; }));
  EXPECT_EQ(db.count("status = 'PENDING' AND attempts = 0"), 1);
  EXPECT_TRUE(has(relay.stats().routes.at(0).error, "did not answer within 200 ms"));

  proxy.set(Proxy::Verdict::pass);
  ASSERT_TRUE(drains());
  for (const Delivery& entry : stream()) EXPECT_EQ(entry.message_id, id);
}

TEST_F(Delivering, failing_mark_is_retried_and_the_send_is_not) {
  db.run("CREATE TABLE broken (marks BOOL)");
  db.run("INSERT INTO broken VALUES (TRUE)");
  db.run(
      "CREATE TRIGGER t BEFORE UPDATE ON outbox_messages FOR EACH ROW IF (SELECT marks FROM broken) THEN "
      "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no marks today'; END IF");
  commit(numbered(100, 10));
  auto options = quick();
  options.max_unsettled = 30;
  const auto relay = start(store, recorder, options);
  ASSERT_TRUE(eventually([&] { return relay.stats().unsettled >= 30 && has(log.text(), "no marks today"); }));
  std::this_thread::sleep_for(1200ms);  // Through several retries and an audit of the table.
  EXPECT_EQ(recorder.attempts().size(), 30U);

  db.run("UPDATE broken SET marks = FALSE");
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.attempts(), 100));
}

TEST_F(Delivering, refusal_is_recorded_with_its_wait_and_max_attempts_ends_it) {
  recorder.answer_with(refuse_bad);
  commit({order(1, "bad"), order(1, "behind")});
  {
    const auto patient = start(store, recorder, {.retry = {.initial = 1h, .cap = 1h, .jitter = 0}, .log = {}});
    ASSERT_TRUE(eventually([&] { return db.count("attempts = 1 AND last_error = 'it is bad'") == 1; }));
    EXPECT_EQ(db.count("TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), next_attempt_at) BETWEEN 55 AND 60"), 1);
  }
  auto options = quick();
  options.max_attempts = 3;
  const auto relay = start(store, recorder, options);
  commit({order(2, "other")});
  ASSERT_TRUE(pending_falls_to(2));
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"bad", "other"}));

  db.run("UPDATE outbox_messages SET next_attempt_at = NULL");
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"bad", "other", "bad", "bad", "behind"}));
  EXPECT_EQ(db.count("status = 'DEAD' AND attempts = 3 AND next_attempt_at IS NULL AND published_at IS NULL"), 1);
}

TEST_F(Delivering, deleting_a_refused_row_voids_no_acknowledgement) {
  const Sql other{address.url()};
  commit({order(1, "1"), order(2, "2"), order(3, "bad")});
  const Batched deleting{[&](std::span<const Delivery> batch) {
    other.run("DELETE FROM outbox_messages WHERE id = 3");
    std::vector<Outcome> outcomes;
    for (const Delivery& message : batch) outcomes.push_back(recorder(message));
    return outcomes;
  }};
  recorder.answer_with(refuse_bad);
  const auto relay = start(store, deleting, quick());
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2));
}

TEST_F(Delivering, five_thousand_refused_keys_hold_up_no_healthy_one_and_keep_their_backoff) {
  std::vector<Message> bad = numbered(5000, 5000);
  for (Message& message : bad) message.payload = "bad";
  commit(bad);
  recorder.answer_with(refuse_bad);
  const auto began = Clock::now();
  auto relay = start(store, recorder, {.retry = {.initial = 200ms, .jitter = 0}, .log = log.logger()});
  commit(numbered(100, 100, "healthy"));
  ASSERT_TRUE(eventually([&] { return db.pending() == 5000 && db.count("attempts >= 2") == 5000; }));
  relay.stop();
  EXPECT_TRUE(all_in_order(recorder.delivered(), 100));
  EXPECT_LE(std::stod(db.value("SELECT MAX(attempts) FROM outbox_messages")),
            1 + std::log2(1 + seconds_since(began) / 0.2));
}

TEST_F(Delivering, backlog_behind_an_outage_is_read_within_the_memory_bound_and_all_arrives) {
  constexpr std::size_t mebibyte = 1U << 20U;
  commit(numbered(5000, 100));
  std::vector<Message> large = numbered(48, 48, "large");
  for (Message& message : large) message.payload.resize(mebibyte, ' ');
  commit(large);

  Proxy proxy{redis_server().port};
  proxy.set(Proxy::Verdict::cut);
  const auto relay = relay_to_redis(redis_server().at(proxy.port()));
  ASSERT_TRUE(eventually([&] { return proxy.connections() > 3; }));
  std::size_t peak = 0;
  const AtExit rule = proxy.follow([&](Proxy::Flow /*flow*/, std::string& /*bytes*/) {
    peak = std::max(peak, relay.stats().buffered_bytes);
    return Proxy::Verdict::pass;
  });
  EXPECT_TRUE(drains());
  proxy.set(Proxy::Verdict::pass);
  EXPECT_GE(peak, mebibyte);
  EXPECT_LE(peak, 3 * outbox::RelayOptions{}.max_batch_bytes);
  EXPECT_TRUE(all_in_order(stream(), 5048));
  EXPECT_EQ(db.count("attempts > 0"), 0);
}

TEST_F(Delivering, result_that_is_cut_off_midway_reorders_nothing) {
  commit(numbered(3000, 7));
  Proxy proxy{address.port};
  const AtExit rule = proxy.follow([cuts = 0](Proxy::Flow flow, std::string& bytes) mutable {
    const bool deep_in_a_result = flow == Proxy::Flow::to_client && has(bytes, "Order") && has(bytes, "999");
    return deep_in_a_result && ++cuts <= 3 ? Proxy::Verdict::cut : Proxy::Verdict::pass;
  });
  const auto relay = start(outbox::MySqlStore{address.at(proxy.port()).url(plaintext)}, recorder, quick());
  ASSERT_TRUE(drains());
  EXPECT_TRUE(has(log.text(), "the relay will retry"));
  EXPECT_TRUE(all_in_order(recorder.delivered(), 3000));
}

TEST_F(ExclusiveDelivering, killed_redis_costs_no_attempt_and_no_message) {
  commit(numbered(5000, 50));
  const auto relay = relay_to_redis();
  ASSERT_TRUE(eventually([&] { return relay.stats().delivered > 0; }));
  control_server("kill", "redis");
  {
    const AtExit restart{[] { control_server("start", "redis"); }};
    commit(numbered(100, 10, "during"));
    ASSERT_TRUE(eventually([&] { return has(relay.stats().routes.at(0).error, "cannot connect to Redis"); }));
    EXPECT_GE(db.pending(), 100);
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(stream(), 5100, outbox::RelayOptions{}.max_batch_messages));
  EXPECT_EQ(db.count("attempts > 0"), 0);
}

TEST_F(ExclusiveDelivering, killed_database_repeats_nothing_when_it_returns) {
  const std::string server = environment("OUTBOX_TEST_SERVER");
  commit(numbered(2000, 50));
  std::latch killed{1};
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "1000") {
      control_server("kill", server);
      killed.count_down();
    }
    return Outcome::delivered();
  });
  // Without TLS, so that logging in meets the server's cold password cache.
  const auto relay = start(outbox::MySqlStore{address.url(plaintext)}, recorder, quick());
  killed.wait();
  EXPECT_TRUE(eventually([&] { return relay.stats().database_error.has_value(); }));
  control_server("start", server);
  EXPECT_TRUE(eventually([&] { return relay.stats().delivered >= 2000; }));
  db = Sql{address.url()};
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2000));
}

TEST_F(ExclusiveDelivering, awkward_server_defaults_change_nothing) {
  const Sql writer{address.url()};
  const std::string isolation = on_mariadb() ? "tx_isolation" : "transaction_isolation";
  db.run(
      "SET GLOBAL binlog_format = 'STATEMENT', GLOBAL autocommit = 0, GLOBAL sql_select_limit = 1, GLOBAL "
      "sql_safe_updates = 1, GLOBAL " +
      isolation + " = 'READ-UNCOMMITTED'");
  const AtExit restore{[&] {
    db.run(
        "SET GLOBAL binlog_format = 'ROW', GLOBAL autocommit = 1, GLOBAL sql_select_limit = DEFAULT, GLOBAL "
        "sql_safe_updates = 0, GLOBAL " +
        isolation + " = 'REPEATABLE-READ'");
  }};
  store.migrate();
  for (const std::string format : {"STATEMENT", "ROW"}) {
    db.run("SET GLOBAL binlog_format = '" + format + "'");
    writer.run("BEGIN");
    outbox::OutboxWriter{writer.get()}.write(order(1, "uncommitted"));
    commit(numbered(20, 2, format));
    recorder.answer_next(Outcome::refused("once"));
    const auto relay = relay_to_recorder();
    EXPECT_TRUE(drains());
    writer.run("ROLLBACK");
  }
  ASSERT_EQ(recorder.delivered().size(), 40U);
  EXPECT_TRUE(all_in_order(recorder.delivered(), 40));
}

}  // namespace
}  // namespace support
