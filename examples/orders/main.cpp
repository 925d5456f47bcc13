// A service with an embedded relay. It places and ships an order for each total, in cents, that you type:
//
//   orders mysql://app:secret@127.0.0.1/shop redis://127.0.0.1
//   redis-cli XRANGE outbox.event.Order - +
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <outbox/mysql.hpp>
#include <outbox/redis.hpp>
#include <thread>

#include "orders.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: orders MYSQL_URL REDIS_URL\n";
    return 2;
  }

  // Once, at start-up. The relay stops when it goes out of scope.
  const outbox::MySqlStore store{argv[1]};
  store.migrate();
  outbox::Relay relay{store, outbox::RedisPublisher{argv[2]}};
  relay.start();

  // Your service has its connections already. Any MYSQL* to the same database will do.
  const outbox::MySqlConnection db = store.connect();
  shop::create_tables(db.get());

  std::uint64_t written = 0;
  for (std::int64_t total_cents = 0; std::cin >> total_cents;) {
    try {
      const std::uint64_t order_id = shop::place_order(db.get(), total_cents);
      relay.notify();  // Optional: skips the wait for the next poll.
      shop::ship_order(db.get(), relay, order_id);
      written += 2;
      std::cout << "order " << order_id << " placed and shipped\n";
    } catch (const shop::Declined& declined) {
      std::cout << "rolled back: " << declined.what() << "\n";
    }
  }

  // A service would keep running. Whatever is undelivered when this ends goes out at the next start.
  for (int i = 0; i < 1000 && relay.stats().delivered < written; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  std::cout << relay.stats().delivered << " messages delivered\n";
  if (std::cin.eof()) return 0;
  std::cerr << "orders: a total must be a whole number of cents\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "orders: " << error.what() << "\n";
  return 1;
}
