#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/brokers/redis/connection.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/interruptible.hpp"
#include "outbox/core/outcome.hpp"
#include "outbox/core/time.hpp"

namespace outbox {

struct RedisOptions {
  /// For connecting, and for each read and write on the connection.
  std::chrono::milliseconds timeout = std::chrono::seconds{5};
};

/// Adds each message to the stream named by its destination, with the fields `id`, `key`, `type`,
/// `payload` and `headers`.
class RedisPublisher {
 public:
  /// `redis://[user]:password@host:6379/0`. Throws `Error` if it is malformed, and connects only to publish.
  explicit RedisPublisher(std::string_view url, RedisOptions options = {})
      : endpoint_{detail::redis::parse_endpoint(url)}, options_{options} {
    detail::require_duration(options.timeout, "timeout");
  }

  std::vector<Outcome> publish_batch(std::span<const Delivery> batch, const std::stop_token& stop = {}) {
    std::vector<Outcome> outcomes;
    outcomes.reserve(batch.size());
    try {
      if (!connection_ || connection_->closed_by_server()) {
        value_limit_.reset();
        connection_.emplace(endpoint_, options_.timeout, stop);
      }
      const detail::SocketInterrupter interrupter{connection_->socket(), stop};
      while (outcomes.size() < batch.size()) publish_some(*connection_, batch.subspan(outcomes.size()), outcomes);
    } catch (const Error& error) {
      connection_.reset();
      // Any of the unanswered commands may have run.
      outcomes.resize(batch.size(), Outcome::unavailable(error.what()));
    } catch (...) {
      // The next batch would take the unread replies for its own.
      connection_.reset();
      throw;
    }
    // After a failover, only a new connection finds the new primary.
    if (std::ranges::count(outcomes, Outcome::Kind::unavailable, &Outcome::kind) > 0) connection_.reset();
    return outcomes;
  }

 private:
  /// No server can be set to take less than 1 MiB.
  static constexpr std::size_t always_fits = 1'000'000;
  /// hiredis shifts its whole buffer after each partial write.
  static constexpr std::size_t pipeline_bytes = std::size_t{1} << 20U;

  static std::size_t size_of(const Delivery& message) { return message.payload.size() + message.headers_json.size(); }

  /// Sends one pipeline from the front of `batch`, and adds its outcomes.
  void publish_some(detail::redis::Connection& redis, std::span<const Delivery> batch, std::vector<Outcome>& outcomes) {
    if (size_of(batch.front()) > always_fits) {
      // Redis hangs up on a value that is too large, which would look like an outage for ever.
      const std::size_t limit = value_limit(redis);
      if (batch.front().payload.size() > limit) {
        return outcomes.push_back(Outcome::refused(
            "the payload has " + std::to_string(batch.front().payload.size()) + " bytes and " + endpoint_.name() +
            " takes " + std::to_string(limit) + "; raise proto-max-bulk-len and client-query-buffer-limit"));
      }
    }
    std::size_t count = 0;
    std::size_t bytes = 0;
    for (const Delivery& message : batch) {
      bytes += size_of(message);
      if (count > 0 && (bytes > pipeline_bytes || size_of(message) > always_fits)) break;
      const std::string_view headers = message.headers_json.empty() ? "{}" : std::string_view{message.headers_json};
      redis.append("XADD", message.destination, "*", "id", message.message_id, "key", message.aggregate_id, "type",
                   message.event_type, "payload", message.payload, "headers", headers);
      ++count;
    }
    while (count-- > 0) outcomes.push_back(judge(*redis.receive()));
  }

  /// Only errors known to be about one stream are refusals. All others cost no attempt.
  [[nodiscard]] Outcome judge(const redisReply& reply) const {
    if (reply.type == REDIS_REPLY_STRING) return Outcome::delivered();
    if (reply.type != REDIS_REPLY_ERROR)
      return Outcome::unavailable(endpoint_.name() + " did not answer XADD with an id");
    const std::string_view error = detail::redis::text_of(reply);
    const bool about_stream =
        error.starts_with("WRONGTYPE ") || error.starts_with("ERR The stream has exhausted") ||
        (error.starts_with("NOPERM ") && error.find("permissions to access") != std::string_view::npos);
    const std::string reason = endpoint_.name() + " answered: " + std::string{error};
    return about_stream ? Outcome::refused(reason) : Outcome::unavailable(reason);
  }

  /// Where CONFIG is not allowed, Redis's default is assumed, which every payload fits.
  std::size_t value_limit(detail::redis::Connection& redis) {
    if (value_limit_) return *value_limit_;
    const auto setting = [&](std::string_view name) {
      const auto reply = redis.call("CONFIG", "GET", name);
      const bool known = reply->type == REDIS_REPLY_ARRAY && reply->elements == 2;
      const auto value =
          known ? detail::parse_number<std::size_t>(detail::redis::text_of(*reply->element[1])) : std::nullopt;
      return value.value_or(std::size_t{512} << 20U);
    };
    // The query buffer holds the rest of the command too.
    constexpr std::size_t rest_of_command = std::size_t{32} << 10U;
    return value_limit_.emplace(
        std::min(setting("proto-max-bulk-len"), setting("client-query-buffer-limit") - rest_of_command));
  }

  detail::redis::Endpoint endpoint_;
  RedisOptions options_;
  std::optional<detail::redis::Connection> connection_;
  std::optional<std::size_t> value_limit_;
};

}  // namespace outbox
