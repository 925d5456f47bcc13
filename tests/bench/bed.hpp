#pragma once
// What every part of the benchmark starts from, and how it checks and prints a result.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/audit.hpp"
#include "support/servers.hpp"
#include "support/waiting.hpp"

namespace bench {

using namespace support;

inline constexpr const char* stream = "outbox.event.Order";

inline std::string fixed(double value, int decimals = 0) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

inline void heading(const std::string& text) { std::cout << "\n" << text << "\n" << std::flush; }
inline void report(const std::string& what, const std::string& result) {
  std::cout << "  " << std::left << std::setw(50) << what << result << "\n" << std::flush;
}

inline int& missed_targets() {
  static int count = 0;
  return count;
}

inline std::string target(bool met, const std::string& goal) {
  if (!met) ++missed_targets();
  return (met ? "  (met: " : "  (MISSED: ") + goal + ")";
}

inline double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size() - 1)));
}

/// The payload starts with `number`, for the audit.
inline outbox::Message message(long number, const std::string& key, std::size_t bytes = 256) {
  std::string payload = std::to_string(number);
  payload.resize(bytes, ' ');
  return {.aggregate_type = "Order", .aggregate_id = key, .event_type = "OrderCreated", .payload = std::move(payload)};
}

inline void require_whole(const Audit& audit, long written) {
  if (std::cmp_equal(audit.distinct, written) && audit.repeats == 0 && audit.out_of_order == 0) return;
  throw std::runtime_error{"the audit found " + std::to_string(audit.distinct) + " of " + std::to_string(written) +
                           ", " + std::to_string(audit.repeats) + " repeats and " + std::to_string(audit.out_of_order) +
                           " out of order"};
}

/// An empty outbox and an empty Redis.
class Bed {
 public:
  const std::string url = fresh_database();
  const outbox::MySqlStore store{url};
  const Sql db{url};
  const Redis redis;

  Bed() {
    store.migrate();
    redis.call({"FLUSHALL"});
  }

  void fill(long count, const std::function<outbox::Message(long)>& make) {
    std::vector<outbox::Message> batch;
    std::size_t bytes = 0;
    for (long i = 0; i < count; ++i) {
      bytes += batch.emplace_back(make(++written_)).payload.size() + 1000;
      if (bytes < 8'000'000 && i + 1 < count) continue;
      db.commit(std::exchange(batch, {}));
      bytes = 0;
    }
  }

  [[nodiscard]] long written() const { return written_; }

  [[nodiscard]] std::vector<std::string> relay_command(const std::string& broker = redis_server().url()) const {
    return {program("outboxctl"), "relay", "--db", url, "--to", broker};
  }

  /// Asks seldom until the end is near, since each question takes time from the relay's.
  void wait_until_marked() const {
    const std::string near_the_end =
        "SELECT status FROM outbox_messages WHERE id >= " +
        std::to_string(std::stol(db.value("SELECT MAX(id) FROM outbox_messages")) * 9 / 10) + " ORDER BY id LIMIT 1";
    for (const auto began = Clock::now();
         written_ >= 100'000 && db.value(near_the_end) == "PENDING" && seconds_since(began) < 600;) {
      std::this_thread::sleep_for(100ms);
    }
    const auto none_left = [&] {
      return db.run("SELECT 1 FROM outbox_messages WHERE status = 'PENDING' AND shelved = 0 ORDER BY id DESC LIMIT 1")
                 .empty() &&
             db.pending() == 0;
    };
    if (!eventually(none_left, 20min)) throw std::runtime_error{"the outbox did not drain"};
  }

  /// Asks the database only at the end, because asking costs it more than asking Redis.
  void wait_until_settled() const {
    if (!eventually([&] { return redis.length(stream) >= written_; }, 20min))
      throw std::runtime_error{"Redis lacks messages"};
    wait_until_marked();
  }

  void audit() const {
    Audit audit;
    redis.for_each(stream, [&](const outbox::Delivery& entry) { audit.add(entry); });
    require_whole(audit, written_);
  }

 private:
  static std::string fresh_database() {
    const Sql admin{mysql_server().url()};
    admin.run("DROP DATABASE IF EXISTS bench");
    admin.run("CREATE DATABASE bench");
    admin.run("FLUSH BINARY LOGS");
    admin.run("PURGE BINARY LOGS BEFORE '2100-01-01'");
    return mysql_server().in("bench").url();
  }

  long written_ = 0;
};

}  // namespace bench
