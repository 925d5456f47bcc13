#pragma once
// From the return of COMMIT to the broker's acknowledgement, with the relay embedded.
#include <mutex>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "bench/bed.hpp"

namespace bench {

/// Calls `action` with 1 to `count`, on average `gap` apart.
inline void paced(int count, Clock::duration gap, const std::function<void(int)>& action) {
  std::minstd_rand random{1};
  auto next = Clock::now();
  for (int number = 1; number <= count; ++number) {
    // Uneven, or the commits would fall into step with the polls.
    std::this_thread::sleep_until(next += gap * static_cast<long>(50 + random() % 101) / 100);
    action(number);
  }
}

/// Notes when each message was acknowledged.
class Stopwatch {
 public:
  struct Publisher {
    Stopwatch* watch;
    outbox::RedisPublisher redis{redis_server().url()};

    std::vector<outbox::Outcome> publish_batch(std::span<const outbox::Delivery> batch, const std::stop_token& stop) {
      auto outcomes = redis.publish_batch(batch, stop);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (outcomes[i].kind == outbox::Outcome::Kind::delivered) watch->acknowledge(batch[i].message_id);
      }
      return outcomes;
    }
  };

  void acknowledge(const std::string& message_id) {
    const std::scoped_lock lock{mutex_};
    acknowledged_[message_id] = Clock::now();
  }

  using Commits = std::vector<std::pair<std::string, Clock::time_point>>;

  /// Commits `count` messages, one at a time, and gives their latencies.
  std::vector<double> measure(const Sql& db, int count, Clock::duration gap) {
    return measure([&](const outbox::Message& one) { return db.commit({one}).front(); }, count, gap);
  }
  std::vector<double> measure(const std::function<std::string(const outbox::Message&)>& commit, int count,
                              Clock::duration gap) {
    Commits committed;
    paced(count, gap, [&](int number) {
      std::string id = commit(message(number, "timed" + std::to_string(number % 1000)));
      committed.emplace_back(std::move(id), Clock::now());
    });
    return latencies(committed);
  }

  /// In ms.
  std::vector<double> latencies(const Commits& committed) {
    std::vector<double> latencies;
    for (const auto& entry : committed) {
      const bool arrived = eventually([&] {
        const std::scoped_lock lock{mutex_};
        const auto found = acknowledged_.find(entry.first);
        if (found == acknowledged_.end()) return false;
        latencies.push_back(std::chrono::duration<double, std::milli>(found->second - entry.second).count());
        return true;
      });
      require(arrived, "a message never arrived");
    }
    return latencies;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Clock::time_point> acknowledged_;
};

/// Notes each entry of the stream as a consumer gets it.
inline std::jthread read_stream_into(Stopwatch& watch) {
  return std::jthread{[&](const std::stop_token& stop) {
    const Redis redis;
    for (std::string last = "0"; !stop.stop_requested();) {
      const Redis::Reply reply = redis.call({"XREAD", "BLOCK", "100", "STREAMS", stream, last});
      if (reply->type != REDIS_REPLY_ARRAY) continue;
      const redisReply& entries = *reply->element[0]->element[1];
      for (const redisReply* entry : std::span{entries.element, entries.elements}) {
        last = entry->element[0]->str;
        const redisReply& fields = *entry->element[1];
        watch.acknowledge(fields.element[1]->str);
      }
    }
  }};
}

inline std::string summary(const std::vector<double>& latencies) {
  return "p50 " + fixed(percentile(latencies, 0.5), 2) + " ms, p99 " + fixed(percentile(latencies, 0.99), 2) +
         " ms, max " + fixed(percentile(latencies, 1), 1) + " ms";
}

}  // namespace bench
