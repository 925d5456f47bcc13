#pragma once
#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/redis/batch.hpp"
#include "outbox/brokers/redis/connection.hpp"
#include "outbox/brokers/redis/doctor.hpp"
#include "outbox/brokers/redis/options.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/outcome.hpp"
#include "outbox/core/sender.hpp"

namespace outbox {

/// Adds each message to the stream named by its destination, with the fields `id`, `key`, `type`,
/// `payload` and `headers`.
class RedisPublisher final : public detail::Sender {
 public:
  /// `redis://[user]:password@host:6379/0`, or `rediss://` for TLS. Throws `Error` if it is malformed, and
  /// connects only to publish.
  explicit RedisPublisher(std::string_view url, RedisOptions options = {})
      : settings_{detail::redis::parse_settings(url, std::move(options))} {}

  std::vector<Outcome> publish_batch(std::span<const Delivery> batch, const std::stop_token& stop = {}) {
    std::vector<const Delivery*> messages;
    messages.reserve(batch.size());
    for (const Delivery& message : batch) messages.push_back(&message);
    return publish(messages, stop);
  }

  /// Whether the server can be reached, and keeps what it acknowledges.
  [[nodiscard]] std::vector<Finding> doctor(const std::stop_token& stop = {}) const {
    return detail::redis::doctor(settings_, stop);
  }

 private:
  using Connection = detail::redis::Connection;

  [[nodiscard]] detail::SendLimits limits() const override { return {.min_run = 2}; }

  std::vector<detail::Answer> exchange(std::span<Delivery* const> fresh, const detail::Wait& wait) override {
    std::vector<detail::Answer> answers;
    answers.reserve(fresh.size());
    for (Outcome& outcome : publish(fresh, wait.stop)) answers.push_back({fresh[answers.size()], std::move(outcome)});
    return answers;
  }

  std::vector<Outcome> publish(detail::redis::Batch::Messages batch, const std::stop_token& stop) {
    // Only a batch that goes well puts the connection back. After a fault it may have unread replies, and after
    // a failover only a new one finds the new primary.
    std::unique_ptr<Connection> redis = std::move(connection_);
    std::vector<Outcome> outcomes;
    outcomes.reserve(batch.size());
    try {
      if (!redis || redis->closed_by_server()) redis = std::make_unique<Connection>(settings_, stop);
      const auto interruptible = redis->socket().cut_on(stop);
      detail::redis::Batch{*redis, settings_, batch, outcomes}.send();
      if (waits()) await_copies(*redis);
    } catch (const std::exception& error) {
      const Outcome unknown = Outcome::unavailable(error.what());
      if (waits())
        std::ranges::replace_if(outcomes, [](const Outcome& o) { return o.kind == Outcome::Kind::delivered; }, unknown);
      // Any of the unanswered commands may have run.
      outcomes.resize(batch.size(), unknown);
      return outcomes;
    }
    if (!std::ranges::contains(outcomes, Outcome::Kind::unavailable, &Outcome::kind)) connection_ = std::move(redis);
    return outcomes;
  }

  [[nodiscard]] bool waits() const { return settings_.wait_replicas > 0 || settings_.wait_aof; }

  /// Throws unless all that this connection wrote is where it was asked to be. When their time is up, both
  /// commands answer with counts and not with an error.
  void await_copies(Connection& redis) const {
    const std::string replicas = std::to_string(settings_.wait_replicas);
    // Shorter than the socket's timeout, so that the counts arrive. 0 would wait for ever.
    const std::string limit = std::to_string(settings_.timeout.count() * 4 / 5 + 1);
    const auto reply =
        settings_.wait_aof ? redis.call({"WAITAOF", "1", replicas, limit}) : redis.call({"WAIT", replicas, limit});
    const auto require = [&](bool holds, const std::string& complaint) {
      if (!holds) throw Error{ErrorKind::connection_failed, settings_.name() + complaint};
    };
    if (reply->type == REDIS_REPLY_ERROR) {
      require(false, " answered: " + std::string{detail::redis::text_of(*reply)} +
                         (settings_.wait_aof ? " (wait_aof needs Redis 7.2 and appendonly yes)" : ""));
    }
    require(!settings_.wait_aof || (reply->elements == 2 && reply->element[0]->integer > 0), " did not fsync in time");
    const long long reached = settings_.wait_aof ? reply->element[1]->integer : reply->integer;
    require(std::cmp_greater_equal(reached, settings_.wait_replicas),
            " reached " + std::to_string(reached) + " of " + replicas + " replicas in time");
  }

  detail::redis::Settings settings_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace outbox
