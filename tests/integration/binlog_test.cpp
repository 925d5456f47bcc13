#include <future>

#include "support/fixture.hpp"

namespace support {
namespace {

const char* const plain_insert =
    "INSERT INTO outbox_messages (aggregate_type, aggregate_id, payload) VALUES ('Order', '1', REPEAT('1', 900))";

class Binlog : public OnServers {
 public:
  const outbox::MySqlStore followed{address.url(), {.binlog = true}};

  /// With no polls but those that follow a wake-up.
  auto relay_on(const outbox::Store& from) {
    outbox::RelayOptions options = quick();
    options.poll_interval = 1h;
    auto relay = start(from, recorder, options);
    EXPECT_TRUE(eventually([&] { return relay.stats().follows_log; })) << log.text();
    return relay;
  }

  [[nodiscard]] Texts dump_threads() const {
    return db.run(
        "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%' AND db = DATABASE()");
  }
};

/// Other tests' transactions could wake these.
class ExclusiveBinlog : public Binlog {
 public:
  std::unique_ptr<outbox::detail::StoreWatch> watch;

  void SetUp() override {
    Binlog::SetUp();
    db.run("CREATE TABLE other (text LONGTEXT)");
    watch = followed.backend().watch({});
  }

  /// The wake-ups from here until the log falls quiet.
  [[nodiscard]] int count_wakes() const {
    int wakes = 0;
    while (watch->wait({})) ++wakes;
    return wakes;
  }

  void run_all(const Texts& statements) const {
    for (const std::string& sql : statements) db.run(sql);
  }
};

TEST_F(ExclusiveBinlog, scheduled_message_wakes_and_the_inbox_does_not) {
  db.run("BEGIN");
  const std::string id = outbox::OutboxWriter{db.get()}.schedule(order(1, "1"), 1h);
  db.run("COMMIT");
  EXPECT_EQ(count_wakes(), 1);
  db.run("BEGIN");
  EXPECT_TRUE(outbox::Inbox{db.get()}.first_time("c", id));
  db.run("COMMIT");
  EXPECT_EQ(count_wakes(), 0);
}

TEST_F(ExclusiveBinlog, wakes_once_for_each_commit_that_inserted_and_not_for_marks_leases_or_other_tables) {
  run_all({"CREATE DATABASE " + name + "_twin", "CREATE TABLE " + name + "_twin.outbox_messages (id INT)"});
  const AtExit drop{[&] { db.run("DROP DATABASE " + name + "_twin"); }};
  for (const std::string format : {"ROW", "MIXED", "STATEMENT"}) {
    const AtExit restore = set_global("binlog_format", format);
    db.run("SET binlog_format = " + format);
    watch = followed.backend().watch({});
    outbox::RelayOptions options = quick();
    options.lease = 300ms;
    auto relay = start(store, recorder, options);
    commit(numbered(500, 5));
    run_all({plain_insert, "BEGIN", plain_insert, "ROLLBACK", "INSERT INTO other VALUES ('x')"});
    if (format == "ROW") db.run("INSERT INTO " + name + "_twin.outbox_messages VALUES (1)");
    run_all({"XA START 'theirs'", "INSERT INTO other VALUES ('x')", "XA END 'theirs'", "XA PREPARE 'theirs'",
             "XA COMMIT 'theirs'"});
    ASSERT_TRUE(drains());
    std::this_thread::sleep_for(200ms);
    relay.stop();
    EXPECT_EQ(count_wakes(), 2) << format;
  }
}

TEST_F(ExclusiveBinlog, wakes_at_the_commit_of_an_xa_transaction) {
  run_all({"XA START 'ours'", plain_insert, "XA END 'ours'", "XA PREPARE 'ours'"});
  EXPECT_LE(count_wakes(), 1);
  db.run("XA COMMIT 'ours'");
  EXPECT_TRUE(watch->wait({}));
  run_all({"XA START 'ours'", plain_insert, "XA END 'ours'", "XA COMMIT 'ours' ONE PHASE"});
  EXPECT_TRUE(watch->wait({}));
}

TEST_F(ExclusiveBinlog, wakes_through_compression_rotation_purges_and_without_checksums) {
  {
    const AtExit restore = set_global(on_mariadb() ? "log_bin_compress" : "binlog_transaction_compression", "ON");
    Sql{address.url()}.run(plain_insert);
    EXPECT_TRUE(watch->wait({}));
  }
  run_all({"FLUSH BINARY LOGS", "PURGE BINARY LOGS BEFORE '2100-01-01'", plain_insert});
  EXPECT_TRUE(watch->wait({}));
  const AtExit restore = set_global("binlog_checksum", "NONE");
  run_all({plain_insert, "XA START 'theirs'", "INSERT INTO other VALUES ('x')", "XA END 'theirs'",
           "XA PREPARE 'theirs'", "XA COMMIT 'theirs'"});
  EXPECT_EQ(count_wakes(), 1);
}

TEST_F(ExclusiveBinlog, relay_is_woken_with_gtids_on) {
  // MariaDB always has them, and MySQL 9 by default.
  const bool already = on_mariadb() || db.value("SELECT @@GLOBAL.gtid_mode") == "ON";
  const Texts on{"enforce_gtid_consistency = ON", "gtid_mode = OFF_PERMISSIVE", "gtid_mode = ON_PERMISSIVE",
                 "gtid_mode = ON"};
  const Texts off{"gtid_mode = ON_PERMISSIVE", "gtid_mode = OFF_PERMISSIVE", "gtid_mode = OFF",
                  "enforce_gtid_consistency = OFF"};
  const auto set = [&](const Texts& steps) {
    for (const std::string& step : already ? Texts{} : steps) db.run("SET GLOBAL " + step);
  };
  set(on);
  const AtExit restore{[&] { set(off); }};
  watch = followed.backend().watch({});
  const auto relay = relay_on(followed);
  db.run(plain_insert);
  EXPECT_TRUE(watch->wait({}));
  EXPECT_TRUE(drains());
}

TEST_F(ExclusiveBinlog, row_that_shows_only_after_its_event_is_found) {
  // With no replica to answer, the first commit stays invisible until the timeout.
  const std::string prefix = on_mariadb() ? "rpl_semi_sync_master_" : "rpl_semi_sync_source_";
  if (db.run("SHOW VARIABLES LIKE '" + prefix + "enabled'").empty()) {
    db.run("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'");
  }
  outbox::RelayOptions options = quick();
  options.poll_interval = options.lease = 1h;
  const auto relay = start(followed, recorder, options);
  ASSERT_TRUE(eventually([&] { return relay.stats().follows_log; }));
  const AtExit point = set_global(prefix + "wait_point", "AFTER_SYNC");
  const AtExit timeout = set_global(prefix + "timeout", "1000");
  const AtExit enabled = set_global(prefix + "enabled", "ON");
  auto committed = std::async([&] { Sql{address.url()}.run(plain_insert); });
  ASSERT_TRUE(eventually([&] { return watch->wait({}); }));
  EXPECT_EQ(db.count(), 0);
  committed.get();
  EXPECT_TRUE(drains());
}

TEST_F(ExclusiveBinlog, event_too_large_to_hold_breaks_the_stream_only_for_a_moment) {
  const auto relay = relay_on(followed);
  run_all({"CREATE TABLE wide (a LONGBLOB, b LONGBLOB, c LONGBLOB, d LONGBLOB)", "SET binlog_format = ROW",
           "INSERT INTO wide SELECT x, x, x, x FROM (SELECT REPEAT('x', 13000000) x) one"});
  ASSERT_TRUE(eventually([&] { return has(log.text(), "follows the database's log again"); })) << log.text();
  db.run(plain_insert);
  EXPECT_TRUE(drains());
}

TEST_F(ExclusiveBinlog, cut_stream_purged_logs_and_a_restart_under_load_lose_nothing_and_keep_order) {
  watch.reset();
  const auto relay = start(followed, recorder, quick());
  std::atomic<int> written = 0;
  std::jthread writer{[&](const std::stop_token& stop) {
    for (std::optional<Sql> connection; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
      try {
        if (!connection) connection.emplace(address.url());
        const int number = ++written;
        commit_on(*connection, {order(number % 7, std::to_string(number))});
      } catch (const std::exception&) {
        connection.reset();
        std::this_thread::sleep_for(50ms);
      }
    }
  }};
  const auto flows = [&] {
    const auto before = relay.stats().delivered;
    return eventually([&] { return relay.stats().follows_log && relay.stats().delivered > before + 30; });
  };
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(flows()) << log.text();
    for (const std::string& id : dump_threads()) mysql_query(db.get(), ("KILL " + id).c_str());
    run_all({"FLUSH BINARY LOGS", "PURGE BINARY LOGS BEFORE '2100-01-01'"});
  }
  ASSERT_TRUE(flows()) << log.text();
  control_server("kill", environment("OUTBOX_TEST_SERVER"));
  control_server("start", environment("OUTBOX_TEST_SERVER"));
  db = Sql{address.url()};
  ASSERT_TRUE(flows()) << log.text();
  writer = {};
  ASSERT_TRUE(drains());
  EXPECT_TRUE(has(log.text(), "the relay polls for now"));
  EXPECT_TRUE(all_in_order(recorder.delivered(), static_cast<std::size_t>(db.count()), 1000));
}

TEST_F(Binlog, idle_relay_sends_at_most_three_statements_a_second_and_a_commit_wakes_it) {
  Proxy proxy{address.port};
  std::atomic<int> statements = 0;
  db.run(
      "INSERT INTO outbox_messages_scheduled (aggregate_type, payload, due_at) VALUES ('T', '', UTC_TIMESTAMP() + "
      "INTERVAL 1 HOUR)");
  const AtExit rule = proxy.follow([&](Proxy::Flow flow, std::string& /*bytes*/) {
    if (flow == Proxy::Flow::to_server) ++statements;
    return Proxy::Verdict::pass;
  });
  const outbox::MySqlStore counted{address.at(proxy.port()).url(plaintext), {.binlog = true}};
  {
    const auto relay = start(counted, recorder, {.log = log.logger()});
    ASSERT_TRUE(eventually([&] { return relay.stats().follows_log; }));
    std::this_thread::sleep_for(1s);
    const int before = statements;
    const auto began = Clock::now();
    std::this_thread::sleep_for(4s);
    EXPECT_GT(statements, before);
    EXPECT_LE(statements - before, 3 * seconds_since(began));
  }
  // The polls that follow the start come after 1.4 s, 5.5 s and then 22 s.
  const auto relay = relay_on(counted);
  std::this_thread::sleep_for(6s);
  db.run(plain_insert);
  EXPECT_TRUE(eventually([&] { return !recorder.delivered().empty(); }, 10s));
}

TEST_F(Binlog, silent_stream_shows_in_the_stats_while_the_relay_polls_and_a_stop_still_frees_the_lease) {
  Proxy proxy{address.port};
  std::atomic<bool> silent = false;
  // The rule runs on a thread for each connection.
  const AtExit rule = proxy.follow([&](Proxy::Flow /*flow*/, std::string& bytes) {
    thread_local bool dump = false;
    dump = dump || has(bytes, "binlog_checksum");
    return dump && silent ? Proxy::Verdict::swallow : Proxy::Verdict::pass;
  });
  outbox::RelayOptions options = quick();
  options.stop_deadline = 500ms;
  auto relay = start(outbox::MySqlStore{address.at(proxy.port()).url(plaintext), {.binlog = true}}, recorder, options);
  ASSERT_TRUE(eventually([&] { return relay.stats().follows_log; }));
  silent = true;
  ASSERT_TRUE(eventually([&] { return !relay.stats().follows_log && relay.stats().log_error; }));
  db.run(plain_insert);
  EXPECT_TRUE(drains());
  EXPECT_FALSE(relay.stats().database_error);

  silent = false;
  ASSERT_TRUE(eventually([&] { return relay.stats().follows_log && !relay.stats().log_error; }));
  silent = true;
  relay.stop();
  EXPECT_EQ(db.value("SELECT lease_holder FROM outbox_messages_state"), "NULL");
}

TEST_F(Binlog, is_followed_by_the_lease_holder_of_each_outbox_and_by_no_standby) {
  const outbox::MySqlStore second{address.url(), {.table = "second", .binlog = true}};
  second.migrate();
  auto holder = relay_on(followed);
  const auto neighbour = relay_on(second);
  const auto standby = start(followed, recorder, quick());
  ASSERT_TRUE(eventually([&] { return !standby.stats().lease_holder.empty() && dump_threads().size() == 2; }));
  EXPECT_FALSE(standby.stats().follows_log);
  holder.stop();
  EXPECT_TRUE(eventually([&] { return standby.stats().follows_log; }));
  EXPECT_FALSE(has(log.text(), "polls for now"));
}

TEST_F(Binlog, stream_is_opened_again_when_the_lease_gets_a_new_connection) {
  outbox::RelayOptions options = quick();
  options.lease = 3s;
  const auto relay = start(followed, recorder, options);
  ASSERT_TRUE(eventually([&] { return relay.stats().follows_log; }));
  const Texts before = dump_threads();
  for (const std::string& id : db.run("SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> "
                                      "CONNECTION_ID() AND command NOT LIKE 'Binlog%'")) {
    mysql_query(db.get(), ("KILL " + id).c_str());
  }
  EXPECT_TRUE(eventually([&] { return dump_threads().size() == 1 && dump_threads() != before; }));
}

TEST_F(Binlog, missing_grant_is_named_at_the_start_and_the_relay_polls) {
  const outbox::MySqlStore limited{account("SELECT, UPDATE").url(), {.binlog = true}};
  for (const std::string grant : {"REPLICATION CLIENT", "REPLICATION SLAVE"}) {
    EXPECT_TRUE(fails(ErrorKind::access_denied, grant, [&] { limited.verify(); }));
    EXPECT_TRUE(fails(ErrorKind::access_denied, grant, [&] { limited.migrate(); }));
    const auto relay = start(limited, recorder, quick());
    db.run(plain_insert);
    EXPECT_TRUE(drains());
    EXPECT_TRUE(eventually([&] { return relay.stats().log_error.has_value(); }));
    db.run("GRANT " + grant + " ON *.* TO " + name);
  }
  EXPECT_NO_THROW(limited.verify());
}

}  // namespace
}  // namespace support
