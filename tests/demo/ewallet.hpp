#pragma once
// The e-wallet example while each of its parts is killed. It fails unless money and notifications end up exactly right.
#include <atomic>
#include <future>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "demo/story.hpp"
#include "ewallet/wallet.hpp"
#include "support/postgres.hpp"
#include "support/servers.hpp"

namespace demo::ewallet {

using namespace support;

inline constexpr int wallets = 100;
inline constexpr int transfers = 10'000;
inline constexpr int tellers = 8;

/// Transfers between random wallets, on several connections at once.
class Tellers {
 public:
  std::atomic<int> committed = 0;
  std::atomic<int> declined = 0;
  /// They wait there, so that every fault falls among the transfers however fast the machine is.
  std::atomic<int> hold_at = 0;

  explicit Tellers(const std::string& url) {
    for (unsigned seed = 1; seed <= tellers; ++seed)
      threads_.push_back(std::async(std::launch::async, [=, this] { work(url, seed); }));
  }
  Tellers(const Tellers&) = delete;
  Tellers& operator=(const Tellers&) = delete;
  ~Tellers() { hold_at = transfers; }

  void finish() {
    hold_at = transfers;
    for (auto& thread : threads_) thread.get();
  }

 private:
  void work(const std::string& url, unsigned seed) {
    const Pg db{url};
    std::minstd_rand random{seed};
    const auto up_to = [&](std::int64_t most) { return std::uniform_int_distribution<std::int64_t>{1, most}(random); };
    for (int done = 0; done < transfers / tellers;) {
      while (committed >= hold_at) std::this_thread::sleep_for(5ms);
      try {
        wallet::transfer(db.get(), up_to(wallets), up_to(wallets), up_to(20'000));
        ++done;
        ++committed;
      } catch (const wallet::Declined&) {
        ++declined;
      }
    }
  }

  std::vector<std::future<void>> threads_;
};

inline long count(const Pg& db, const std::string& rows) { return std::stol(db.value("SELECT COUNT(*) FROM " + rows)); }

inline void verify(const Pg& db) {
  require(db.value("SELECT SUM(cents) FROM wallets") == std::to_string(wallets * wallet::opening_cents),
          "the money to be conserved");
  require(count(db, "wallets w WHERE cents < 0 OR cents <> " + std::to_string(wallet::opening_cents) +
                        " + (SELECT COALESCE(SUM(cents), 0) FROM ledger WHERE wallet = w.id)") == 0,
          "each wallet to agree with the ledger");
  require(count(db, "ledger") == 2L * transfers, "two ledger entries for each transfer");
  require(
      count(db, "notifications") == transfers && count(db,
                                                       "(SELECT transfer, wallet FROM ledger WHERE cents > 0 EXCEPT "
                                                       "SELECT transfer, wallet FROM notifications) missed") == 0,
      "one notification for each transfer, to its payee");
  say("Verified: the wallets still hold " + db.value("SELECT SUM(cents) FROM wallets") + " cents, and each of the " +
      std::to_string(transfers) + " transfers notified exactly once.");
}

inline void tell_story() {
  const PgDatabase database;
  const std::string url = database.address.url();
  const Pg db{url};
  const Address redis = redis_server();
  Redis{}.call({"DEL", wallet::stream});
  say("The database is PostgreSQL " + db.value("SHOW server_version"));
  outbox::PostgresStore{url, {.table = wallet::outbox_table}}.migrate();
  wallet::create_tables(db.get(), wallets);

  const std::vector<std::string> relay_command{program("ewallet"), "relay", url, redis.url()};
  const auto notify_command = [&](const char* name) {
    return std::vector<std::string>{program("ewallet"), "notify", url, redis.host, std::to_string(redis.port), name};
  };
  std::optional<Process> relay{relay_command};
  std::optional<Process> consumer{notify_command("first")};
  Tellers load{url};
  const auto pending = [&] { return count(db, "outbox_events WHERE status = 'PENDING'"); };
  const auto report = [&](const std::string& event) {
    say(event + ": " + std::to_string(load.committed) + " committed, " + std::to_string(pending()) + " pending, " +
        std::to_string(count(db, "notifications")) + " notified");
  };
  // Waits until the whole chain is at work, kills one part of it, and lets a thousand transfers go by without it.
  const auto disturb = [&](const std::string& part, const auto& kill, const auto& restart) {
    const int before = load.committed;
    require(eventually([&] { return count(db, "notifications") >= before; }, 120s), "the notifications to catch up");
    load.hold_at = before + 2500;
    require(eventually([&] { return load.committed >= before + 1000 && count(db, "notifications") > before; }, 120s),
            "notifications");
    kill();
    report("Killed " + part);
    require(eventually([&] { return load.committed >= before + 2500; }, 120s), "transfers to go on without " + part);
    restart();
    report("Started " + part);
  };
  disturb("Redis", [] { control_server("kill", "redis"); }, [] { control_server("start", "redis"); });
  disturb("the relay", [&] { relay.reset(); }, [&] { relay.emplace(relay_command); });
  disturb("the consumer", [&] { consumer.reset(); }, [&] { consumer.emplace(notify_command("second")); });
  load.finish();
  report("The transfers are done, beside " + std::to_string(load.declined) + " declined");

  const auto consumed = [] {
    const auto groups = Redis{}.call({"XINFO", "GROUPS", wallet::stream});
    const redisReply& group = *groups->element[0];
    return group.element[5]->integer == 0 && group.element[11]->type == REDIS_REPLY_INTEGER &&
           group.element[11]->integer == 0;  // Pending, and lag.
  };
  require(eventually([&] { return pending() == 0 && consumed(); }, 120s), "every entry to be acknowledged");
  say("The stream has " + std::to_string(Redis{}.length(wallet::stream) - transfers) +
      " repeats, which the inbox turned away");
  verify(db);
}

}  // namespace demo::ewallet
