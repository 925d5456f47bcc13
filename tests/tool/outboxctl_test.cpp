#include "support/fixture.hpp"

namespace support {
namespace {

const char* const outboxctl = OUTBOX_BIN "/outboxctl";

class Tool : public OnServers {
 public:
  [[nodiscard]] Texts relay_command() const {
    return {outboxctl, "relay", "--db", address.url(), "--to", redis_server().url()};
  }

  static testing::AssertionResult exits(int code, std::string_view words, Texts arguments) {
    arguments.insert(arguments.begin(), outboxctl);
    Process tool{arguments};
    const int actual = tool.wait();
    if (actual != code || has(tool.output(), "s3cret"))
      return testing::AssertionFailure() << actual << ": " << tool.output();
    return has(tool.output(), words);
  }
};

TEST_F(Tool, migrate_creates_the_table_and_can_be_repeated) {
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(exits(0, "up to date", {"migrate", "--db", address.url(), "--table", "events"}));
  EXPECT_NO_THROW((outbox::MySqlStore{address.url(), {.table = "events"}}.verify()));
}

TEST_F(Tool, printed_schema_needs_no_database_and_passes_verify) {
  Process tool{{outboxctl, "migrate", "--print", "MySQL", "--table", "events"}};
  ASSERT_EQ(tool.wait(), 0);
  std::istringstream script{tool.output()};
  for (std::string statement; std::getline(script >> std::ws, statement, ';');) db.run(statement);
  EXPECT_NO_THROW((outbox::MySqlStore{address.url(), {.table = "events"}}.verify()));
}

TEST_F(Tool, relay_takes_urls_from_the_environment_and_exits_cleanly_on_each_signal) {
  std::size_t total = 0;
  for (const int signal : {SIGINT, SIGTERM}) {
    Process tool{{"env", "OUTBOX_DB=" + address.url(), "OUTBOX_TO=" + redis_server().url(), outboxctl, "relay"}};
    commit(numbered(100, 5, std::to_string(signal) + "-"));
    ASSERT_TRUE(drains());
    EXPECT_EQ(tool.end(signal), 0);
    EXPECT_TRUE(has(tool.output(), "stopped after delivering 100 messages"));
    EXPECT_EQ(db.value("SELECT lease_holder FROM outbox_messages_state"), "NULL");
    EXPECT_TRUE(all_in_order(stream(), total += 100));
  }
}

TEST_F(Tool, relay_waits_for_servers_that_are_down_at_its_start) {
  Proxy database{address.port};
  Proxy broker{redis_server().port};
  database.set(Proxy::Verdict::cut);
  broker.set(Proxy::Verdict::cut);
  commit(numbered(1, 1));
  const Process tool{
      {outboxctl, "relay", "--db", address.at(database.port()).url(), "--to", redis_server().at(broker.port()).url()}};
  ASSERT_TRUE(eventually([&] { return has(tool.output(), "cannot connect to MySQL"); }));
  database.set(Proxy::Verdict::pass);
  ASSERT_TRUE(eventually([&] { return has(tool.output(), "is unavailable"); }));
  broker.set(Proxy::Verdict::pass);
  EXPECT_TRUE(drains());
}

TEST_F(Tool, signal_ends_a_relay_whose_database_never_greets) {
  Proxy silent{address.port};
  silent.set(Proxy::Verdict::swallow);
  Process tool{{outboxctl, "relay", "--db", address.at(silent.port()).url(), "--to", redis_server().url()}};
  ASSERT_TRUE(eventually([&] { return silent.connections() == 1; }));
  EXPECT_EQ(tool.end(SIGTERM), 0);
}

TEST_F(Tool, standby_takes_over_from_a_relay_that_renewed_under_load_and_was_killed) {
  Texts command = relay_command();
  command.insert(command.end(), {"--lease", "2"});
  Process holder{command};
  ASSERT_TRUE(eventually([&] { return has(holder.output(), "holding the lease"); }));
  const Process standby{command};

  std::size_t rounds = 0;
  for (const auto began = Clock::now(); seconds_since(began) < 5; std::this_thread::sleep_for(20ms)) {
    commit(numbered(50, 5, std::to_string(++rounds) + "-"));
  }
  EXPECT_FALSE(has(standby.output(), "holding the lease"));
  // Renewals must not add up.
  EXPECT_EQ(db.value("SELECT lease_expires_at <= UTC_TIMESTAMP(6) + INTERVAL 2 SECOND FROM outbox_messages_state"),
            "1");
  holder.end(SIGKILL);
  commit(numbered(50, 5));
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(stream(), 50 * (rounds + 1), outbox::RelayOptions{}.max_unsettled));
}

TEST_F(Tool, relay_that_is_frozen_mid_send_for_three_leases_loses_and_reorders_nothing_when_it_thaws) {
  Proxy broker{redis_server().port};
  const Process holder{
      {outboxctl, "relay", "--db", address.url(), "--to", redis_server().at(broker.port()).url(), "--lease", "1"}};
  ASSERT_TRUE(eventually([&] { return has(holder.output(), "holding the lease"); }));
  std::atomic<bool> frozen = false;
  std::size_t sent_bytes = 0;
  const AtExit rule = broker.follow([&](Proxy::Flow flow, std::string& bytes) {
    if (flow == Proxy::Flow::to_server) sent_bytes += bytes.size();
    if (sent_bytes > 100'000 && !frozen.exchange(true)) holder.signal(SIGSTOP);
    return Proxy::Verdict::pass;
  });
  commit(numbered(10'000, 100));
  ASSERT_TRUE(eventually([&] { return frozen.load(); }));
  const auto thaw_at = Clock::now() + 3s;
  const Process standby{relay_command()};
  ASSERT_TRUE(eventually([&] { return has(standby.output(), "holding the lease"); }));
  std::this_thread::sleep_until(thaw_at);
  holder.signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return has(holder.output(), "standing by"); })) << holder.output();
  ASSERT_TRUE(drains());
  const auto arrivals = stream();
  // A repeat under another id would count as one more message.
  EXPECT_TRUE(all_in_order(arrivals, 10'000, 12'000));
  EXPECT_GT(arrivals.size(), 10'000U);
}

TEST_F(Tool, bad_input_gets_its_cause_and_an_exit_code_and_shows_no_secret) {
  const std::string redis = redis_server().url();
  const std::string wrong_password = address.as("dev:s3cret").url();
  EXPECT_TRUE(exits(2, "--help", {}));
  EXPECT_TRUE(exits(2, "OUTBOX_DB", {"migrate"}));
  EXPECT_TRUE(exits(2, "not expected", {"migrate", wrong_password}));
  EXPECT_TRUE(exits(2, "--to", {"relay", "--db", wrong_password}));
  EXPECT_TRUE(exits(2, "%2F", {"migrate", "--db", "mysql://app:s3cret/x@127.0.0.1/shop"}));
  EXPECT_TRUE(exits(2, "redis://", {"relay", "--db", wrong_password, "--to", wrong_password}));
  const auto with_route = [&](const std::string& route) {
    return Texts{"relay", "--db", address.url(), "--to", redis, "--route", route};
  };
  EXPECT_TRUE(exits(2, "PATTERN=URL", with_route("amqp://app:s3cret@localhost?exchange=x")));
  EXPECT_TRUE(exits(2, "in the route 'a.*': the URL", with_route("a.*=amqp://s3cret@localhost")));
  EXPECT_TRUE(exits(2, "never be taken", with_route("*=" + redis)));
  EXPECT_TRUE(exits(2, "table name", {"migrate", "--db", address.url(), "--table", "a;b"}));
  EXPECT_TRUE(exits(2, "table name", {"migrate", "--db", address.url(), "--table", wrong_password}));
  EXPECT_TRUE(exits(2, "max_attempts", {"relay", "--db", address.url(), "--to", redis, "--max-attempts=-1"}));
  EXPECT_TRUE(exits(1, "user and password", {"relay", "--db", wrong_password, "--to", redis}));
  EXPECT_TRUE(exits(1, "outboxctl migrate", {"relay", "--db", address.url(), "--to", redis, "--table", "absent"}));
}

TEST_F(Tool, orders_example_delivers_what_it_commits) {
  Process example{{"sh", "-c", R"(echo 1250 999999 | "$0" "$1" "$2")", program("orders"), address.url(),
                   redis_server().in("5").url()}};
  EXPECT_EQ(example.wait(), 0);
  EXPECT_TRUE(has(example.output(), "rolled back"));
  EXPECT_EQ(db.run("SELECT event_type FROM outbox_messages ORDER BY id"), (Texts{"OrderCreated", "OrderShipped"}));
  EXPECT_TRUE(has(example.output(), "2 messages delivered"));
  const Redis redis;
  redis.call({"SELECT", "5"});
  EXPECT_EQ(payloads(redis.entries("outbox.event.Order")),
            (Texts{R"({"order_id":1,"total_cents":1250})", R"({"order_id":1})"}));
  redis.call({"DEL", "outbox.event.Order"});
}

}  // namespace
}  // namespace support
