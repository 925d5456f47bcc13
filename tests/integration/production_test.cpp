// MySQL with few rights, behind a proxy, read-only, and with passwords that rotate.
#include "support/fixture.hpp"
#include "support/receipts.hpp"

namespace support {
namespace {

using Production = OnServers;
using ExclusiveProduction = OnServers;

TEST_F(Production, documented_grants_are_enough_for_each_job) {
  const std::string url = account("SHOW VIEW").url();
  const outbox::MySqlStore limited{url};
  const auto grant = [&](const std::string& rights, const std::string& table) {
    db.run("GRANT " + rights + " ON " + name + ".outbox_messages" + table + " TO " + name);
  };
  const auto needs = [&](const std::string& rights, const std::string& table, const std::function<void(MYSQL*)>& job) {
    const auto attempt = [&] {
      const Sql service{url};
      service.run("BEGIN");
      job(service.get());
      service.run("COMMIT");
    };
    EXPECT_TRUE(fails(ErrorKind::access_denied, "Grant it", attempt)) << rights;
    grant(rights, table);
    attempt();
    db.run("REVOKE " + rights + " ON " + name + ".outbox_messages" + table + " FROM " + name);
  };
  needs("INSERT", "", [](MYSQL* own) { outbox::OutboxWriter{own}.write(order(1, "1")); });
  needs("INSERT", "_scheduled", [](MYSQL* own) { outbox::OutboxWriter{own}.schedule(order(1, "2"), 0s); });
  needs("SELECT, INSERT, UPDATE, DELETE", "_scheduled", [](MYSQL* own) { outbox::OutboxWriter{own}.cancel("none"); });
  needs("SELECT, INSERT, UPDATE", "_inbox", [](MYSQL* own) { EXPECT_TRUE(outbox::Inbox{own}.first_time("c", "m")); });
  needs("SELECT, DELETE", "_inbox", [&](MYSQL* /*own*/) { EXPECT_EQ(limited.purge_inbox(1ms), 1U); });

  grant("SELECT, INSERT, UPDATE, DELETE", "");
  grant("SELECT, UPDATE", "_state");
  grant("SELECT, INSERT, UPDATE, DELETE", "_receipts");
  grant("SELECT, UPDATE, DELETE", "_scheduled");
  recorder.answer_next(Outcome::refused("once"));
  const auto relay = start(limited, recorder, quick());
  ASSERT_TRUE(arrive(2));
  EXPECT_TRUE(drains());
  EXPECT_EQ(limited.backend().connect({})->sweep({outbox::detail::every_id, 0ms}).deleted, 2U);
  leave_void_receipt(limited);
  EXPECT_NO_THROW(limited.backend().connect({})->settle(0));
}

TEST_F(Production, reads_that_a_proxy_sends_to_a_replica_are_not_used_and_move_to_the_primary) {
  // As a proxy would, it picks out the lone SELECTs. These then say that they ran on a read-only server, which has yet
  // to hear of any lease.
  Proxy proxy{address.port};
  std::atomic<int> diverted = 0;
  const AtExit rule = proxy.follow([&](Proxy::Flow flow, std::string& bytes) {
    thread_local bool in_transaction = false;
    if (flow == Proxy::Flow::to_client) return Proxy::Verdict::pass;
    if (has(bytes, "START TRANSACTION")) in_transaction = true;
    if (has(bytes, "COMMIT AND")) in_transaction = false;
    if (const auto at = bytes.find("@@read_only"); at != std::string::npos && !in_transaction) {
      bytes.replace(at, 11, "TRUE       ");
      if (const auto holder = bytes.find("lease_holder"); holder != std::string::npos)
        bytes.replace(holder, 12, "'stale'     ");
      ++diverted;
    }
    return Proxy::Verdict::pass;
  });
  const outbox::MySqlStore split{address.at(proxy.port()).url(plaintext)};
  const std::array relays{start(split, recorder, quick()), start(split, recorder, quick())};
  ASSERT_TRUE(
      eventually([&] { return !relays[0].stats().lease_holder.empty() && !relays[1].stats().lease_holder.empty(); }));
  for (int round = 0; round < 10; ++round) {
    commit(numbered(10, 2, std::to_string(round) + "-"));
    ASSERT_TRUE(drains());
  }
  EXPECT_TRUE(all_in_order(recorder.delivered(), 100));
  EXPECT_EQ(diverted, 2) << "the holder's first scan, and the standby's first look at the lease";
  EXPECT_FALSE(has(log.text(), "retry") || has(log.text(), "stale"));
}

TEST_F(Production, proxy_that_refuses_lone_selects_stops_neither_ordinary_nor_delayed_messages) {
  Proxy proxy{address.port};
  const AtExit rule = proxy.follow([](Proxy::Flow flow, std::string& bytes) {
    thread_local bool in_transaction = false;
    if (flow == Proxy::Flow::to_client) return Proxy::Verdict::pass;
    if (has(bytes, "START TRANSACTION")) in_transaction = true;
    if (has(bytes, "COMMIT AND")) in_transaction = false;
    if (const auto at = bytes.find("\3SELECT"); at == 4 && !in_transaction) {
      std::string refusal = "SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 9006";
      refusal.resize(bytes.size() - 5, ' ');
      bytes.replace(5, refusal.size(), refusal);
    }
    return Proxy::Verdict::pass;
  });
  db.run("BEGIN");
  outbox::OutboxWriter{db.get()}.schedule(order(1, "1"), 0s);
  db.run("COMMIT");
  const auto relay = start(outbox::MySqlStore{address.at(proxy.port()).url(plaintext)}, recorder, quick());
  EXPECT_TRUE(arrive(1));
}

TEST_F(Production, inbox_that_cannot_take_a_row_throws_instead_of_calling_it_a_repeat) {
  db.run("ALTER TABLE outbox_messages_inbox ADD CHECK (consumer <> 'mailer')");
  db.run("BEGIN");
  EXPECT_TRUE(fails(ErrorKind::database, "inbox", [&] { return outbox::Inbox{db.get()}.first_time("mailer", "a"); }));
}

TEST_F(ExclusiveProduction, read_only_server_is_an_outage_even_for_an_account_that_could_write) {
  const auto relay = relay_to_recorder();
  commit(numbered(1, 1));
  ASSERT_TRUE(drains());
  {
    const AtExit restore = set_global("read_only", "1");
    ASSERT_TRUE(logs("read-only"));
    commit(numbered(1, 1, "during"));
    EXPECT_TRUE(fails(ErrorKind::read_only, "primary", [&] { store.migrate(); }));
    std::this_thread::sleep_for(300ms);
    EXPECT_EQ(recorder.attempts().size(), 1U);
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.attempts(), 2));
}

TEST_F(Production, credentials_callback_follows_a_rotation) {
  Proxy proxy{address.port};
  const Address nameless = account("SELECT, UPDATE").at(proxy.port()).as("");
  std::atomic<int> version = 0;
  const auto credentials = [&](const std::stop_token& /*stop*/) {
    return outbox::Credentials{name, "p@ss/" + std::to_string(version)};
  };
  const auto relay = start(outbox::MySqlStore{nameless.url(), {.credentials = credentials}}, recorder, quick());
  ASSERT_TRUE(logs("user and password"));
  while (version < 2) {
    db.run("ALTER USER " + name + " IDENTIFIED BY 'p@ss/" + std::to_string(++version) + "'");
    proxy.hang_up();
    commit(numbered(1, 1));
    ASSERT_TRUE(drains());
  }
}

}  // namespace
}  // namespace support
