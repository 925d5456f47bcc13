// An e-wallet on PostgreSQL, as its three processes:
//
//   export DB=postgresql://app:secret@127.0.0.1/wallet
//   ewallet transfer $DB 1 2 1250              # the first run opens wallets 1 to 100
//   ewallet relay $DB redis://127.0.0.1        # or: outboxctl relay --table outbox_events
//   ewallet notify $DB 127.0.0.1 6379 NAME     # any number of these, each with its own name
#include <unistd.h>

#include <chrono>
#include <exception>
#include <iostream>
#include <outbox/postgres.hpp>
#include <outbox/redis.hpp>
#include <string>
#include <thread>
#include <vector>

#include "notifier.hpp"
#include "wallet.hpp"

namespace {

void transfer(const outbox::PostgresStore& store, const std::vector<std::string>& words) {
  const outbox::PostgresConnection db = store.connect();
  wallet::create_tables(db.get(), 100);
  const auto id = wallet::transfer(db.get(), std::stoll(words[3]), std::stoll(words[4]), std::stoll(words[5]));
  std::cout << "transfer " << id << " committed\n";
}

/// A service would run this inside itself. Being killed loses nothing; the short lease lets a successor start soon.
[[noreturn]] void relay(const outbox::PostgresStore& store, const std::string& redis_url) {
  outbox::Relay relay{store, outbox::RedisPublisher{redis_url}, {.lease = std::chrono::seconds{2}}};
  relay.start();
  for (;;) pause();
}

[[noreturn]] void notify(const outbox::PostgresStore& store, const std::string& host, int port,
                         const std::string& name) {
  const outbox::InboxCleaner cleaner{store};
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{500})) {
    try {
      const outbox::PostgresConnection db = store.connect();
      for (wallet::Notifier notifier{db.get(), host, port, name};;) notifier.consume_some();
    } catch (const std::exception& error) {
      std::cerr << "ewallet: will retry: " << error.what() << "\n";
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const auto is = [&](const char* command, int count) { return argc == count && words[1] == command; };
  if (!is("transfer", 6) && !is("relay", 4) && !is("notify", 6)) {
    std::cerr
        << "usage: ewallet transfer DB FROM TO CENTS | relay DB REDIS_URL | notify DB REDIS_HOST REDIS_PORT NAME\n";
    return 2;
  }
  const outbox::PostgresStore store{words[2], {.table = wallet::outbox_table}};
  store.migrate();
  if (words[1] == "relay") relay(store, words[3]);
  if (words[1] == "notify") notify(store, words[3], std::stoi(words[4]), words[5]);
  transfer(store, words);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ewallet: " << error.what() << "\n";
  return 1;
}
