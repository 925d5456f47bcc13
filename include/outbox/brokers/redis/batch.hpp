#pragma once
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/brokers/predecessors.hpp"
#include "outbox/brokers/redis/connection.hpp"
#include "outbox/brokers/redis/options.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox::detail::redis {

/// Sends messages in as few round trips as their order allows.
///
/// Redis admits each command of a pipeline by itself, so a pipeline holds one message of a key. A transaction is
/// admitted as a whole, and then the commands for one stream all work or all fail, so it may hold a run of them.
class Batch {
 public:
  using Messages = std::span<const Delivery* const>;

  /// Adds an outcome for each of `messages` as it becomes known.
  Batch(Connection& redis, const Settings& settings, Messages messages, std::vector<Outcome>& outcomes)
      : redis_{&redis},
        settings_{&settings},
        messages_{messages},
        outcomes_{&outcomes},
        before_{predecessors(messages)},
        max_length_{std::to_string(settings.max_length)} {}

  void send() {
    // A transaction costs a round trip and a second reply for each command, so it has to save several.
    constexpr std::size_t long_pipeline = 200;
    while (outcomes_->size() < messages_.size()) {
      if (const auto failure = obstacle(outcomes_->size())) {
        outcomes_->push_back(*failure);
        continue;
      }
      const auto plain = next(Runs::no);
      if (plain.size() < long_pipeline && !aborted_) {
        if (const auto runs = next(Runs::yes); runs.size() > 3 * plain.size() && transact(runs)) continue;
      }
      for (const Delivery* message : plain) append(*message);
      for (std::size_t i = 0; i < plain.size(); ++i) outcomes_->push_back(judge(*redis_->receive()));
    }
  }

 private:
  enum class Runs { no, yes };

  /// No server can be set to take less than 1 MiB.
  static constexpr std::size_t always_fits = 1'000'000;
  /// Bounds the copy that a pipeline makes.
  static constexpr std::size_t pipeline_bytes = std::size_t{1} << 20U;

  static std::size_t size_of(const Delivery& message) { return message.payload.size() + message.headers_json.size(); }

  [[nodiscard]] bool follows_failure(std::size_t at) const {
    const std::optional<std::size_t>& before = before_[at];
    return before && *before < outcomes_->size() && (*outcomes_)[*before].kind != Outcome::Kind::delivered;
  }

  [[nodiscard]] std::optional<Outcome> obstacle(std::size_t at) const {
    if (follows_failure(at)) return behind_a_failure();
    // Redis hangs up on a value that is too large, which would look like an outage for ever.
    const Delivery& message = *messages_[at];
    if (size_of(message) <= always_fits) return std::nullopt;
    const std::size_t limit = redis_->value_limit(message.payload.size());
    if (message.payload.size() <= limit) return std::nullopt;
    return Outcome::refused("the payload has " + std::to_string(message.payload.size()) + " bytes and " +
                            settings_->name() + " takes " + std::to_string(limit) +
                            "; raise proto-max-bulk-len and client-query-buffer-limit");
  }

  /// The first message without an outcome, and those that can go with it.
  [[nodiscard]] Messages next(Runs runs) const {
    const std::size_t first = outcomes_->size();
    std::size_t bytes = size_of(*messages_[first]);
    std::size_t end = first + 1;
    for (; end < messages_.size(); ++end) {
      const Delivery& message = *messages_[end];
      bytes += size_of(message);
      if (bytes > pipeline_bytes || size_of(message) > always_fits || follows_failure(end)) break;
      const std::optional<std::size_t>& before = before_[end];
      if (before && *before >= first && (runs == Runs::no || messages_[*before]->destination != message.destination))
        break;
    }
    return messages_.subspan(first, end - first);
  }

  /// False if Redis would not have the transaction, and so has added none of them.
  bool transact(Messages messages) {
    if (!redis_->begin()) return false;
    for (const Delivery* message : messages) append(*message);
    redis_->append(std::array<std::string_view, 1>{"EXEC"});
    for (std::size_t i = 0; i < messages.size(); ++i) redis_->receive();
    const Reply replies = redis_->receive();
    aborted_ = replies->type != REDIS_REPLY_ARRAY || replies->elements != messages.size();
    if (aborted_) return false;
    for (const redisReply* reply : std::span{replies->element, replies->elements}) outcomes_->push_back(judge(*reply));
    return true;
  }

  void append(const Delivery& message) {
    std::array<std::string_view, 16> command{"XADD", message.destination, "MAXLEN", "~", max_length_};
    std::size_t parts = settings_->max_length > 0 ? 5 : 2;
    command.at(parts++) = "*";
    const auto add = [&](std::string_view name, std::string_view value) {
      if (name.empty()) return;
      command.at(parts++) = name;
      command.at(parts++) = value;
    };
    const RedisFields& names = settings_->fields;
    add(names.id, message.message_id);
    add(names.key, message.aggregate_id);
    add(names.type, message.event_type);
    add(names.payload, message.payload);
    add(names.headers, message.headers_json.empty() ? "{}" : std::string_view{message.headers_json});
    redis_->append(std::span{command}.first(parts));
  }

  /// Only errors known to be about one stream are refusals. All others cost no attempt.
  [[nodiscard]] Outcome judge(const redisReply& reply) const {
    if (reply.type == REDIS_REPLY_STRING) return Outcome::delivered();
    if (reply.type != REDIS_REPLY_ERROR)
      return Outcome::unavailable(settings_->name() + " did not answer XADD with an id");
    const std::string_view error = text_of(reply);
    const bool about_stream = error.starts_with("WRONGTYPE ") || error.starts_with("ERR The stream has exhausted") ||
                              (error.starts_with("NOPERM ") && error.contains("permissions to access"));
    const std::string reason = settings_->name() + " answered: " + std::string{error};
    return about_stream ? Outcome::refused(reason) : Outcome::unavailable(reason);
  }

  Connection* redis_;
  const Settings* settings_;
  Messages messages_;
  std::vector<Outcome>* outcomes_;
  std::vector<std::optional<std::size_t>> before_;
  std::string max_length_;
  bool aborted_ = false;
};

}  // namespace outbox::detail::redis
