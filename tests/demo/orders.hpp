#pragma once
// The orders example through a Redis outage. It fails unless the stream ends up exactly right.
#include <atomic>
#include <map>
#include <outbox/mysql.hpp>
#include <outbox/redis.hpp>
#include <string>
#include <vector>

#include "demo/story.hpp"
#include "orders/orders.hpp"
#include "support/servers.hpp"
#include "support/waiting.hpp"

namespace demo::orders {

using namespace support;

inline constexpr const char* stream = "outbox.event.Order";

inline void show_table(const Sql& db) {
  say("  id  order  event         status     attempts");
  for (const std::string& row :
       db.run("SELECT CONCAT(LPAD(id, 4, ' '), LPAD(aggregate_id, 7, ' '), '  ', RPAD(event_type, 14, ' '), "
              "RPAD(status, 11, ' '), attempts) FROM outbox_messages ORDER BY id")) {
    say(row);
  }
}

inline void verify_stream(const Sql& db, const std::string& rolled_back) {
  std::map<std::string, std::string> arrived;
  for (const outbox::Delivery& entry : Redis{}.entries(stream)) arrived[entry.aggregate_id] += " " + entry.event_type;
  for (const auto& [order, events] : arrived) say(("  order " + order + ":").append(events));

  std::map<std::string, std::string> committed;
  for (const std::string& order : db.run("SELECT id FROM orders")) committed[order] = " OrderCreated OrderShipped";
  require(committed.size() == 6 && arrived == committed, "exactly the committed orders, each created and then shipped");
  require(!arrived.contains(rolled_back), "nothing of the order that was rolled back");
  say("Verified: all 6 committed orders arrived, in key order, and order " + rolled_back + " did not.");
}

inline void tell_story() {
  Sql{mysql_server().url()}.run("CREATE DATABASE demo");
  const std::string url = mysql_server().in("demo").url();
  const Sql db{url};
  Redis{}.call({"DEL", stream});
  say("The database is " + db.value("SELECT CONCAT(VERSION(), ' (', @@version_comment, ')')"));

  const outbox::MySqlStore store{url};
  store.migrate();
  shop::create_tables(db.get());
  std::atomic<bool> waiting_four_seconds = false;
  const auto log = [&](outbox::LogLevel /*level*/, std::string_view line) {
    say("  relay: " + std::string{line});
    if (line.contains("retrying in 4 s")) waiting_four_seconds = true;
  };
  // The default backoff without its jitter, so that the waits are round numbers.
  outbox::Relay relay{store, outbox::RedisPublisher{redis_server().url()}, {.retry = {.jitter = 0}, .log = log}};
  relay.start();

  const auto place_three = [&] {
    for (const std::int64_t cents : {1250, 4999, 320}) {
      const std::uint64_t order = shop::place_order(db.get(), cents);
      shop::ship_order(db.get(), relay, order);
      say("Placed and shipped order " + std::to_string(order));
    }
  };
  place_three();
  const std::string rolled_back = db.value("SELECT MAX(id) + 1 FROM orders");
  try {
    shop::place_order(db.get(), shop::credit_limit_cents + 1);
  } catch (const shop::Declined& declined) {
    say("Wrote order " + rolled_back + " and its message, then rolled back: " + declined.what());
  }
  require(eventually([&] { return db.pending() == 0; }), "the first orders to be published");

  say("Stopping Redis");
  control_server("stop", "redis");
  place_three();
  require(eventually([&] { return waiting_four_seconds.load(); }), "the retries to back off to 4 s");
  show_table(db);
  require(db.count("status = 'PENDING' AND attempts = 0") == 6, "six pending messages, none charged for the outage");

  say("Starting Redis");
  control_server("start", "redis");
  require(eventually([&] { return db.pending() == 0; }), "the outbox to drain");
  say("Nothing is pending. The stream " + std::string{stream} + " holds:");
  verify_stream(db, rolled_back);
  relay.stop();
  db.run("DROP DATABASE demo");
}

}  // namespace demo::orders
