#pragma once
// The orders example with live traffic, a poison message and an outage every minute, until it is interrupted.
#include <outbox/dashboard.hpp>
#include <random>
#include <string>
#include <thread>

#include "demo/story.hpp"
#include "orders/orders.hpp"
#include "support/servers.hpp"

namespace demo::dashboard {

using namespace support;

/// Its invoice is bound for a Redis key that is not a stream, so that its later events wait.
inline void place_poisoned_order(const Sql& db, const auto& ship) {
  const std::uint64_t order = shop::place_order(db.get(), 1999);
  db.commit({{.aggregate_type = "Order",
              .aggregate_id = order,
              .event_type = "InvoiceRendered",
              .payload = R"html(<h1>Invoice</h1><img src="logo.png" onerror="document.body.dataset.ran = 1">)html",
              .destination = "invoices"}});
  ship(order);
  say("Order " + std::to_string(order) + " has a poison message. Find it under Blocked keys, and skip it.");
}

[[noreturn]] inline void tell_story() {
  const MySqlDatabase database;
  const Sql db{database.address.url()};
  const outbox::MySqlStore store{database.address.url()};
  store.migrate();
  shop::create_tables(db.get());
  Redis{}.call({"SET", "invoices", "not a stream"});

  outbox::Relay relay{
      store, outbox::RedisPublisher{redis_server().url()}, {.retry = {.cap = 4s}, .log = {}, .retention = 1h}};
  relay.start();
  const auto page = outbox::dashboard(relay, {.listen = "127.0.0.1:0"});
  say("The dashboard is at " + page.url() + " until you press Ctrl-C.");

  std::minstd_rand random{1};
  const auto ship = [&](std::uint64_t order) { shop::ship_order(db.get(), relay, order); };
  const auto trade_for = [&](double seconds) {
    for (const auto began = Clock::now(); seconds_since(began) < seconds;
         std::this_thread::sleep_for(random() % 100 * 1ms)) {
      ship(shop::place_order(db.get(), static_cast<std::int64_t>(100 + random() % 9900)));
    }
  };
  for (;; trade_for(45)) {
    if (db.count("status = 'PENDING' AND attempts > 0") == 0) place_poisoned_order(db, ship);
    trade_for(10);
    say("Stopping Redis for 12 s");
    control_server("stop", "redis");
    trade_for(12);
    control_server("start", "redis");
    say("Redis is back");
  }
}

}  // namespace demo::dashboard
