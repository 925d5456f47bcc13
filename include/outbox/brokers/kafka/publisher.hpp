#pragma once
#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/kafka/doctor.hpp"
#include "outbox/brokers/kafka/options.hpp"
#include "outbox/brokers/kafka/producer.hpp"
#include "outbox/brokers/pipelined.hpp"

namespace outbox {

/// Produces each message to the topic named by its destination, keyed by its aggregate id and partitioned as
/// Java's client would, with the headers `id` and `type`. The producer is idempotent and waits for all replicas.
class KafkaPublisher final : public detail::PipelinedPublisher {
 public:
  /// `kafka://[user:password@]host:9092[,host:9092][?setting=value]`. Throws `Error` for a bad URL or setting,
  /// and connects only to publish.
  explicit KafkaPublisher(std::string_view url, const KafkaOptions& options = {})
      : settings_{detail::kafka::parse_settings(url, options)},
        name_{"Kafka at " + settings_.at("bootstrap.servers")} {}

  /// Whether the cluster can be reached, and has replicas of its topics.
  [[nodiscard]] std::vector<Finding> doctor() const { return detail::kafka::doctor(settings_, name_); }

 private:
  using Producer = detail::kafka::Producer;
  using Answers = std::vector<detail::Answer>;

  /// A broker rejects a batch as a whole, so a second producer sends each message by itself: the large ones, and
  /// those of a rejected batch. Only its word refuses a message.
  enum class Lane { batched, single };
  /// Close to what a broker takes by default.
  static constexpr std::size_t large_bytes = 900'000;

  [[nodiscard]] detail::SendLimits limits() const override { return {detail::SendLimits::Style::pipelined}; }

  void advance(std::span<Delivery* const> fresh, const detail::Wait& wait, Answers& answers) override {
    if (!bell_ && fresh.empty()) return;
    if (!bell_) bell_ = std::make_shared<detail::Bell>();
    collect(answers);
    for (const Delivery* message : fresh) {
      if (auto why = obstacle(*message)) {
        answers.push_back({message, Outcome::refused(std::move(*why))});
      } else {
        produce(message->payload.size() > large_bytes ? Lane::single : Lane::batched, *message, answers);
      }
    }
    if (!answers.empty() || wait.at_most.count() == 0) return;
    detail::wait_readable(bell_->fd(), wait);
    collect(answers);
  }

  void disconnect() noexcept override {
    batched_.reset();
    single_.reset();
  }

  static std::optional<std::string> obstacle(const Delivery& message) {
    constexpr std::string_view legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const std::string& topic = message.destination;
    if (topic.empty() || topic.size() > 249 || topic == "." || topic == ".." ||
        topic.find_first_not_of(legal) != std::string::npos) {
      return "the destination '" + topic + "' is no Kafka topic name, which has 1 to 249 of A-Z a-z 0-9 . _ -";
    }
    for (const char* ours : {"id", "type"}) {
      if (message.headers.contains(ours))
        return std::string{"the header '"} + ours + "' would hide the outbox's own; rename it";
    }
    return std::nullopt;
  }

  std::unique_ptr<Producer>& producer(Lane lane) { return lane == Lane::batched ? batched_ : single_; }

  void produce(Lane lane, const Delivery& message, Answers& answers) {
    std::unique_ptr<Producer>& client = producer(lane);
    if (!client) {
      detail::kafka::Settings settings = settings_;
      if (lane == Lane::single) settings["batch.num.messages"] = "1";
      client = std::make_unique<Producer>(settings, bell_);
    }
    const rd_kafka_resp_err_t error = client->produce(message);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) answers.push_back({&message, judge(message, error, *client)});
  }

  void collect(Answers& answers) {
    bell_->silence();
    for (const Lane lane : {Lane::batched, Lane::single}) {
      std::unique_ptr<Producer>& client = producer(lane);
      if (!client) continue;
      std::vector<detail::kafka::Report> reports;
      const bool was_idle = client->idle();
      client->collect(reports);
      if (const auto fatal = client->fatal_error()) {
        if (!was_idle) throw Error{ErrorKind::connection_lost, name_ + " ended the producer: " + *fatal};
        client.reset();
      }
      for (const auto& [message, error] : reports) {
        if (lane == Lane::batched && about_a_batch(error)) {
          produce(Lane::single, *message, answers);
        } else {
          answers.push_back({message, judge(*message, error, *client)});
        }
      }
    }
  }

  static bool about_a_batch(rd_kafka_resp_err_t error) {
    return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
           error == RD_KAFKA_RESP_ERR_INVALID_RECORD || error == RD_KAFKA_RESP_ERR_INVALID_MSG;
  }

  static bool about_a_topic(rd_kafka_resp_err_t error) {
    return error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || error == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
           error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION || error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           error == RD_KAFKA_RESP_ERR_POLICY_VIOLATION;
  }

  /// Only errors known to be about the message or its topic are refusals. After any other it may be in the log.
  [[nodiscard]] Outcome judge(const Delivery& message, rd_kafka_resp_err_t error, const Producer& client) const {
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return Outcome::delivered();
    const std::string what = rd_kafka_err2str(error);
    if (about_a_batch(error) || about_a_topic(error)) {
      return Outcome::refused(name_ + " rejects " + std::to_string(message.payload.size()) + " bytes for the topic '" +
                              message.destination + "': " + what);
    }
    return Outcome::unavailable(name_ + ": " + what + (client.trouble().empty() ? "" : " (" + client.trouble() + ")"));
  }

  detail::kafka::Settings settings_;
  std::string name_;
  std::shared_ptr<detail::Bell> bell_;
  std::unique_ptr<Producer> batched_;
  std::unique_ptr<Producer> single_;
};

}  // namespace outbox
