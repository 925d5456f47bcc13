#pragma once
#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/redis/connection.hpp"
#include "outbox/brokers/redis/doctor.hpp"
#include "outbox/brokers/redis/options.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox {

/// Adds each message to the stream named by its destination, with the fields `id`, `key`, `type`,
/// `payload` and `headers`.
class RedisPublisher {
 public:
  /// `redis://[user]:password@host:6379/0`, or `rediss://` for TLS. Throws `Error` if it is malformed, and
  /// connects only to publish.
  explicit RedisPublisher(std::string_view url, RedisOptions options = {})
      : settings_{detail::redis::parse_settings(url, std::move(options))} {}

  std::vector<Outcome> publish_batch(std::span<const Delivery> batch, const std::stop_token& stop = {}) {
    // Only a batch that goes well puts the connection back. After a fault it may have unread replies, and after
    // a failover only a new one finds the new primary.
    std::unique_ptr<Connection> redis = std::move(connection_);
    std::vector<Outcome> outcomes;
    outcomes.reserve(batch.size());
    try {
      if (!redis || redis->closed_by_server()) redis = std::make_unique<Connection>(settings_, stop);
      const auto interruptible = redis->socket().cut_on(stop);
      while (outcomes.size() < batch.size()) publish_some(*redis, batch.subspan(outcomes.size()), outcomes);
      if (waits()) await_copies(*redis);
    } catch (const Error& error) {
      const Outcome unknown = Outcome::unavailable(error.what());
      if (waits())
        std::ranges::replace_if(outcomes, [](const Outcome& o) { return o.kind == Outcome::Kind::delivered; }, unknown);
      // Any of the unanswered commands may have run.
      outcomes.resize(batch.size(), unknown);
      return outcomes;
    }
    if (std::ranges::count(outcomes, Outcome::Kind::unavailable, &Outcome::kind) == 0) connection_ = std::move(redis);
    return outcomes;
  }

  /// Whether the server can be reached, and keeps what it acknowledges.
  [[nodiscard]] std::vector<Finding> doctor(const std::stop_token& stop = {}) const {
    return detail::redis::doctor(settings_, stop);
  }

 private:
  using Connection = detail::redis::Connection;

  /// No server can be set to take less than 1 MiB.
  static constexpr std::size_t always_fits = 1'000'000;
  /// Bounds the copy that a pipeline makes.
  static constexpr std::size_t pipeline_bytes = std::size_t{1} << 20U;

  static std::size_t size_of(const Delivery& message) { return message.payload.size() + message.headers_json.size(); }

  /// Sends one pipeline from the front of `batch`, and adds its outcomes.
  void publish_some(Connection& redis, std::span<const Delivery> batch, std::vector<Outcome>& outcomes) const {
    // Redis hangs up on a value that is too large, which would look like an outage for ever.
    if (size_of(batch.front()) > always_fits && batch.front().payload.size() > redis.value_limit()) {
      return outcomes.push_back(Outcome::refused("the payload has " + std::to_string(batch.front().payload.size()) +
                                                 " bytes and " + settings_.name() + " takes " +
                                                 std::to_string(redis.value_limit()) +
                                                 "; raise proto-max-bulk-len and client-query-buffer-limit"));
    }
    const std::string max_length = std::to_string(settings_.max_length);
    std::vector<std::string_view> command;
    std::size_t count = 0;
    std::size_t bytes = 0;
    for (const Delivery& message : batch) {
      bytes += size_of(message);
      if (count > 0 && (bytes > pipeline_bytes || size_of(message) > always_fits)) break;
      command = {"XADD", message.destination};
      if (settings_.max_length > 0) command.insert(command.end(), {"MAXLEN", "~", max_length});
      command.emplace_back("*");
      add_fields(message, command);
      redis.append(command);
      ++count;
    }
    while (count-- > 0) outcomes.push_back(judge(*redis.receive()));
  }

  void add_fields(const Delivery& message, std::vector<std::string_view>& command) const {
    const auto add = [&](std::string_view name, std::string_view value) {
      if (!name.empty()) command.insert(command.end(), {name, value});
    };
    const RedisFields& names = settings_.fields;
    add(names.id, message.message_id);
    add(names.key, message.aggregate_id);
    add(names.type, message.event_type);
    add(names.payload, message.payload);
    add(names.headers, message.headers_json.empty() ? "{}" : std::string_view{message.headers_json});
  }

  /// Only errors known to be about one stream are refusals. All others cost no attempt.
  [[nodiscard]] Outcome judge(const redisReply& reply) const {
    if (reply.type == REDIS_REPLY_STRING) return Outcome::delivered();
    if (reply.type != REDIS_REPLY_ERROR)
      return Outcome::unavailable(settings_.name() + " did not answer XADD with an id");
    const std::string_view error = detail::redis::text_of(reply);
    const bool about_stream =
        error.starts_with("WRONGTYPE ") || error.starts_with("ERR The stream has exhausted") ||
        (error.starts_with("NOPERM ") && error.find("permissions to access") != std::string_view::npos);
    const std::string reason = settings_.name() + " answered: " + std::string{error};
    return about_stream ? Outcome::refused(reason) : Outcome::unavailable(reason);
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
    require(reached >= settings_.wait_replicas,
            " reached " + std::to_string(reached) + " of " + replicas + " replicas in time");
  }

  detail::redis::Settings settings_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace outbox
