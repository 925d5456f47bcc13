// Guarantee 6: the relay is a good guest in the process and in the database.
#include <atomic>

#include "support/fixture.hpp"
#include "support/hangs.hpp"

namespace support {
namespace {

using Guest = OnServers;
using ExclusiveGuest = OnServers;

TEST_F(Guest, writers_at_repeatable_read_never_wait_for_the_relay_nor_it_for_them) {
  const auto relay = relay_to_recorder();
  const Sql lingering{address.url()};
  lingering.run("BEGIN");
  outbox::OutboxWriter{lingering.get()}.write(order("open", "1"));
  std::atomic<int> failures = 0;
  // The send holds still until every writer has finished, as a slow broker would.
  std::atomic<int> writing = 8;
  recorder.answer_with([&](const Delivery& message) {
    if (message.payload == "30") static_cast<void>(eventually([&] { return writing == 0; }));
    return Outcome::delivered();
  });
  {
    std::vector<std::jthread> writers;
    writers.reserve(8);
    for (int key = 0; key < 8; ++key) {
      writers.emplace_back([&, key] {
        try {
          const Sql connection{address.url()};
          connection.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
          connection.run("SET innodb_lock_wait_timeout = 1");
          for (int n = 1; n <= 100; ++n) commit_on(connection, {order(key, std::to_string(n))});
        } catch (const std::exception&) {
          ++failures;
        }
        --writing;
      });
    }
  }
  EXPECT_EQ(failures, 0);
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 800));
  EXPECT_FALSE(has(log.text(), "retry"));
}

TEST_F(Guest, stop_ends_while_the_network_swallows_everything_and_leaves_the_rows_pending) {
  Proxy database{address.port};
  Proxy broker{redis_server().port};
  std::atomic<bool> sending = false;
  const AtExit rule = broker.follow([&](Proxy::Flow /*flow*/, std::string& bytes) {
    if (!bytes.empty()) {
      database.set(Proxy::Verdict::swallow);
      sending = true;
    }
    return Proxy::Verdict::swallow;
  });
  commit(numbered(1000, 1000));
  // With these timeouts, only the stop deadline can end the waits before the test is killed.
  auto options = quick();
  options.stop_deadline = 400ms;
  auto relay = start(outbox::MySqlStore{address.at(database.port()).url(), {.timeout = 1h}},
                     outbox::RedisPublisher{redis_server().at(broker.port()).url(), {.timeout = 1h}}, options);
  ASSERT_TRUE(eventually([&] { return sending.load(); }));
  const auto began = Clock::now();
  relay.stop();
  EXPECT_LT(seconds_since(began), 4) << "ten times the deadline";
  EXPECT_EQ(db.count("status = 'PENDING' AND attempts = 0"), 1000);
}

TEST_F(Guest, stop_ends_while_the_database_never_greets) {
  {
    Proxy silent{address.port};
    silent.set(Proxy::Verdict::swallow);
    auto options = quick();
    options.stop_deadline = 200ms;
    auto relay = start(outbox::MySqlStore{address.at(silent.port()).url(), {.timeout = 1h}}, recorder, options);
    ASSERT_TRUE(eventually([&] { return silent.connections() == 1; }));
    relay.stop();
    EXPECT_EQ(log.text(), "");
  }
  // The abandoned attempt ends by itself once the socket does.
  EXPECT_TRUE(eventually([] { return thread_count() <= 2; }));
}

TEST_F(Guest, database_outage_costs_few_connections_and_log_lines) {
  Proxy proxy{address.port};
  // Twenty times as fast as the defaults, so 3 s stand for a minute.
  const auto relay = start(outbox::MySqlStore{address.at(proxy.port()).url()}, recorder,
                           {.lease = 500ms, .reconnect = {.initial = 5ms, .cap = 250ms}, .log = log.logger()});
  commit(numbered(1, 1));
  ASSERT_TRUE(drains());

  const int before = proxy.connections();
  const auto began = Clock::now();
  proxy.set(Proxy::Verdict::cut);
  commit(numbered(1, 1, "during"));
  std::this_thread::sleep_for(3s);
  EXPECT_TRUE(relay.stats().database_error);
  EXPECT_FALSE(relay.stats().holds_lease);
  EXPECT_LT(proxy.connections() - before, 100 * seconds_since(began) / 3);
  EXPECT_LT(log.lines(), 20);

  proxy.set(Proxy::Verdict::pass);
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2));
}

TEST_F(Guest, what_it_reads_does_not_grow_with_the_published_rows) {
  std::string kept = "INSERT INTO outbox_messages (aggregate_type, payload, status) VALUES ('T', '', 'PUBLISHED')";
  for (int i = 1; i < 3000; ++i) kept += ", ('T', '', 'PUBLISHED')";
  db.run(kept);
  commit(numbered(10, 1));
  const auto endpoint = outbox::detail::mysql::parse_endpoint(address.url(), {});
  auto owned = std::make_unique<outbox::detail::mysql::Connection>(endpoint, std::stop_token{});
  outbox::detail::SqlConnection& connection = *owned;
  outbox::detail::SqlSession session{std::move(owned), outbox::detail::mysql::dialect,
                                     outbox::detail::TableName{outbox::default_table}};
  const auto rows_read = [&] {
    std::int64_t sum = 0;
    connection.query("SHOW SESSION STATUS LIKE 'Handler_read%'",
                     [&](auto row) { sum += outbox::detail::sql_number(row[1]); });
    return sum;
  };

  const auto before = rows_read();
  const auto scan = session.scan({{}, {outbox::detail::every_id}, 100});
  ASSERT_EQ(scan.pending.size(), 10U);
  const auto anchor = scan.newest.value_or(outbox::detail::Anchor{});
  const std::vector ids{scan.pending[0].id, scan.pending[1].id, scan.pending[5].id};
  EXPECT_EQ(session.fetch({anchor, ids}).rows.size(), 3U);
  session.mark({anchor, ids, {{scan.pending[2].id, 1, "no", 1s}}, {}});
  EXPECT_EQ(db.pending(), 7);
  EXPECT_LT(rows_read() - before, 200);
}

TEST_F(Guest, rows_that_wait_among_gaps_are_shelved_so_that_polls_skip_them) {
  db.run("SET auto_increment_increment = 2");
  commit({order(0, "bad")});
  commit(numbered(3000, 1));
  recorder.answer_with(refuse_bad);
  auto options = quick();
  options.max_batch_messages = 20;
  const auto relay = start(store, recorder, options);
  ASSERT_TRUE(eventually([&] { return db.count("NOT shelved") < 200; }));
  EXPECT_EQ(db.count("status = 'PENDING' AND attempts = 0"), 3000);

  db.run("UPDATE outbox_messages SET status = 'DEAD' WHERE payload = 'bad'");
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 3000));
}

TEST_F(ExclusiveGuest, connections_that_the_servers_closed_as_idle_cost_no_warning) {
  const AtExit restore = set_global("wait_timeout", "1");
  const AtExit restore_redis = set_in_redis("timeout", "1");
  const auto relay = relay_to_redis();
  commit(numbered(1, 1));
  ASSERT_TRUE(drains());
  ASSERT_TRUE(eventually([&] {
    const std::string sessions = db.value("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE()");
    return sessions == "2" && !has(Redis{}.call({"CLIENT", "LIST"})->str, "cmd=xadd");
  }));
  commit(numbered(1, 1, "later"));
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(stream(), 2));
  EXPECT_FALSE(has(log.text(), "retry"));
}

}  // namespace
}  // namespace support
