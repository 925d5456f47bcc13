// Guarantees 2 and 6, where PostgreSQL differs.
#include <future>
#include <latch>

#include "support/postgres_fixture.hpp"

namespace support {
namespace {

using PgRelay = OnPostgres;
using ExclusivePgRelay = OnPostgres;

TEST_F(PgRelay, odd_ids_and_times_strand_nothing) {
  db.run(
      "INSERT INTO outbox_messages (id, aggregate_type, payload, next_attempt_at) VALUES "
      "(-9223372036854775808, 'T', '1', '-infinity'), (9223372036854775807, 'T', '1', NULL), (0, 'T', '1', 'infinity');"
      "INSERT INTO outbox_messages_scheduled (aggregate_type, payload, due_at) VALUES ('T', '1', 'infinity'), "
      "('T', '1', '-infinity'); ALTER TABLE outbox_messages ALTER id SET INCREMENT BY 7");
  const auto relay = relay_to_recorder();
  db.commit(numbered(3000, 20));
  ASSERT_TRUE(arrive(3003));
  EXPECT_TRUE(all_in_order(recorder.delivered(), 3003));
}

TEST_F(PgRelay, what_it_reads_grows_neither_with_the_published_rows_nor_the_backlog_whatever_the_statistics) {
  db.run("ALTER TABLE outbox_messages SET (autovacuum_enabled = off)");
  const auto fill = [&](const std::string& status) {
    db.run("INSERT INTO outbox_messages (aggregate_type, payload, status) SELECT 'T', '', '" + status +
           "' FROM generate_series(1, 10000)");
  };
  const auto rows_read = [&] {
    // Each session reports its counts as it ends.
    EXPECT_TRUE(eventually([&] {
      return db.value("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = '" + name +
                      "' AND backend_type = 'client backend'") == "1";
    }));
    db.run("SELECT pg_stat_force_next_flush()");
    return std::stol(
        db.value("SELECT seq_tup_read + (SELECT SUM(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid) "
                 "FROM pg_stat_user_tables t WHERE relname = 'outbox_messages'"));
  };
  for (const std::string analysed : {"", "PENDING", "PUBLISHED"}) {
    db.run("TRUNCATE outbox_messages");
    if (!analysed.empty()) {
      fill(analysed);
      db.run("ANALYZE outbox_messages; TRUNCATE outbox_messages");
    }
    fill("PUBLISHED");
    fill("PENDING");
    const long before = rows_read();
    {
      const auto session = store.backend().connect({});
      const auto scan = session->scan({{}, {{-9, -5}, {0, outbox::detail::every_id.last}}, 10, {}, true});
      ASSERT_EQ(scan.pending.size(), 10U);
      const auto anchor = scan.newest.value_or(outbox::detail::Anchor{});
      const std::vector ids{scan.pending[0].id, scan.pending[1].id, scan.pending[5].id};
      EXPECT_EQ(session->fetch({anchor, ids}).rows.size(), 3U);
      session->mark({anchor, ids, {{scan.pending[2].id, 1, "no", 1s}, {scan.pending[3].id, 1, "no", {}}}, {}});
    }
    const long read = rows_read() - before;
    EXPECT_TRUE(read >= 10 && read < 200) << read << " with statistics from " << analysed;
    EXPECT_EQ(db.pending(), 9996);
  }
}

TEST_F(PgRelay, streamed_rows_come_before_the_last_is_made_and_a_failure_among_them_throws) {
  outbox::detail::postgres::Connection connection{outbox::detail::postgres::parse_endpoint(address.url(), {}), {}};
  std::int64_t sum = 0;
  const auto add = [&](outbox::detail::SqlRow row) { sum += outbox::detail::sql_number(row[0]); };
  EXPECT_TRUE(fails(ErrorKind::database, "division by zero",
                    [&] { connection.stream("SELECT i + 0 / (i - 5) FROM generate_series(1, 9) i", add); }));
  EXPECT_EQ(std::exchange(sum, 0), 1 + 2 + 3 + 4);
  connection.stream("SELECT generate_series(1, 100)", add);
  connection.query("SELECT generate_series(1, 100)", add);
  EXPECT_EQ(sum, 2 * 5050);
}

TEST_F(PgRelay, poll_that_may_pass_over_very_many_rows_finds_the_same) {
  db.commit(numbered(5, 1));
  outbox::detail::ScanRequest request{{}, {outbox::detail::every_id}, 2};
  request.left_out.insert({-300'000, 2});
  const auto scan = store.backend().connect({})->scan(request);
  ASSERT_EQ(scan.pending.size(), 2U);
  EXPECT_EQ(scan.pending[0].id, 3);
  EXPECT_EQ(scan.newest.value_or(outbox::detail::Anchor{}).id, 5);
}

TEST_F(PgRelay, awkward_server_defaults_change_nothing_and_fail_no_serializable_writer) {
  for (const char* setting : {"default_transaction_isolation = serializable", "bytea_output = escape",
                              "timezone = 'Asia/Tokyo'", "datestyle = 'German'", "client_encoding = LATIN1"}) {
    db.run("ALTER DATABASE " + name + " SET " + setting);
  }
  const Pg service{address.url()};
  service.run("BEGIN; SELECT 1");  // Any that were taken would stay while this is open.
  recorder.answer_next(Outcome::refused("once 😀"));
  const auto relay = relay_to_recorder();
  db.commit({order("😀", std::string("\0\\", 2))});
  ASSERT_TRUE(drains());
  EXPECT_EQ(db.value("SELECT COUNT(*) FROM pg_locks WHERE mode = 'SIReadLock' AND database = (SELECT oid FROM "
                     "pg_database WHERE datname = current_database())"),
            "0");
  EXPECT_EQ(payloads(recorder.delivered()), Texts{std::string("\0\\", 2)});
  EXPECT_EQ(db.value("SELECT aggregate_id || last_error FROM outbox_messages"), "😀once 😀");
}

TEST_F(PgRelay, silent_server_times_out_and_does_not_hold_up_the_stop) {
  Proxy proxy{address.port};
  auto options = quick();
  options.stop_deadline = 400ms;
  auto patient = start(outbox::PostgresStore{through(proxy), {.timeout = 1h}}, recorder, options);
  ASSERT_TRUE(eventually([&] { return patient.stats().holds_lease; }));
  const auto session = outbox::PostgresStore{through(proxy), {.timeout = 2s}}.backend().connect({});
  proxy.set(Proxy::Verdict::swallow);
  EXPECT_TRUE(fails(ErrorKind::connection_lost, "no answer within 2 s", [&] { session->verify(); }));
  const auto began = Clock::now();
  patient.stop();
  EXPECT_LT(seconds_since(began), 4) << "ten times the deadline";
}

TEST_F(PgRelay, result_that_is_cut_off_midway_reorders_nothing) {
  db.commit(numbered(3000, 7));
  Proxy proxy{address.port};
  const AtExit rule = proxy.follow([cuts = 0](Proxy::Flow flow, std::string& bytes) mutable {
    const bool deep_in_a_result = flow == Proxy::Flow::to_client && has(bytes, "Order") && has(bytes, "999");
    return deep_in_a_result && ++cuts <= 3 ? Proxy::Verdict::cut : Proxy::Verdict::pass;
  });
  const auto relay = start(outbox::PostgresStore{through(proxy)}, recorder, quick());
  ASSERT_TRUE(drains());
  EXPECT_TRUE(has(log.text(), "the relay will retry"));
  EXPECT_TRUE(all_in_order(recorder.delivered(), 3000));
}

TEST_F(PgRelay, confirm_waits_for_a_row_that_is_in_the_log_and_not_yet_in_the_table) {
  const auto session = store.backend().connect({});
  db.run("BEGIN");
  const std::vector<outbox::detail::RowName> rows{{1, outbox::OutboxWriter{db.get()}.write(order(1, "1"))}};
  EXPECT_TRUE(fails(ErrorKind::lock_timeout, "still open", [&] { session->confirm(rows); }));
  auto waiting = std::async(std::launch::async, [&] { return session->confirm(rows); });
  std::this_thread::sleep_for(100ms);
  db.run("COMMIT");
  EXPECT_EQ(waiting.get(), 1U);
}

TEST_F(PgRelay, listen_notify_wakes_it_for_any_writer_and_for_scheduled_messages_and_survives_a_cut) {
  Proxy proxy{address.port};
  const outbox::PostgresStore listening{through(proxy), {.listen_notify = true}};
  EXPECT_TRUE(fails(ErrorKind::schema, "--listen-notify", [&] { listening.verify(); }));
  listening.migrate();
  const auto watch = listening.backend().watch({});
  EXPECT_FALSE(watch->wait({}));
  db.run("INSERT INTO outbox_messages (aggregate_type, payload) VALUES ('T', '1')");
  EXPECT_TRUE(eventually([&] { return watch->wait({}); }));
  db.run("INSERT INTO outbox_messages_scheduled (aggregate_type, payload, due_at) VALUES ('T', '1', now())");
  EXPECT_TRUE(eventually([&] { return watch->wait({}); }));

  const auto relay = start(listening, recorder, quick());
  ASSERT_TRUE(arrive(2));
  ASSERT_TRUE(eventually([&] { return relay.stats().follows_log; }));
  proxy.set(Proxy::Verdict::cut);
  proxy.hang_up();
  ASSERT_TRUE(logs("polls for now"));
  db.commit(numbered(10, 1));
  proxy.set(Proxy::Verdict::pass);
  ASSERT_TRUE(drains());
  EXPECT_TRUE(eventually([&] { return relay.stats().follows_log; }));
  EXPECT_TRUE(all_in_order(recorder.delivered(), 12));
}

TEST_F(PgRelay, writers_notify_nobody_unless_that_was_asked_for) {
  db.run("LISTEN outbox_messages");
  db.commit(numbered(1, 1));
  EXPECT_EQ(PQnotifies(db.get()), nullptr);
}

TEST_F(ExclusivePgRelay, crashed_server_repeats_nothing_when_it_returns) {
  const std::string server = environment("OUTBOX_TEST_SERVER");
  db.commit(numbered(2000, 50));
  std::latch killed{1};
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "1000") {
      control_server("kill", server);
      killed.count_down();
    }
    return Outcome::delivered();
  });
  const auto relay = relay_to_recorder();
  killed.wait();
  EXPECT_TRUE(eventually([&] { return relay.stats().database_error.has_value(); }));
  control_server("start", server);
  db = Pg{address.url()};
  db.commit(numbered(10, 1, "after"));
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2010));
}

}  // namespace
}  // namespace support
