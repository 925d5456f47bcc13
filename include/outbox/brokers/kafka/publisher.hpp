#pragma once
#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "outbox/brokers/kafka/doctor.hpp"
#include "outbox/brokers/kafka/options.hpp"
#include "outbox/brokers/kafka/producer.hpp"
#include "outbox/brokers/kafka/refusals.hpp"
#include "outbox/brokers/kafka/runs.hpp"
#include "outbox/brokers/pipelined.hpp"
#include "outbox/brokers/predecessors.hpp"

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
  using Run = detail::kafka::Run;
  using Runs = detail::kafka::Runs;
  using Answers = std::vector<detail::Answer>;

  /// Each has a producer, made when it is first needed.
  enum class Lane {
    prompt,
    /// For a backlog. It lingers until it has been given a whole batch, as fewer requests cost both sides less. A flush
    /// ends that: librdkafka's thread would spin through the last millisecond.
    bulk,
    /// A broker rejects a batch as a whole, so this one sends each message by itself: the large ones, and those of a
    /// rejected batch. Only its word refuses a message.
    single,
  };
  static constexpr std::size_t bulk_messages = 500;
  /// Close to what a broker takes by default.
  static constexpr std::size_t large_bytes = 900'000;
  /// A run takes two round trips.
  static constexpr std::size_t min_run = 16;

  [[nodiscard]] detail::SendLimits limits() const override {
    return {.style = detail::SendLimits::Style::pipelined, .min_run = min_run};
  }

  void advance(std::span<Delivery* const> fresh, const detail::Wait& wait, Answers& answers) override {
    if (!bell_ && fresh.empty()) return;
    if (!bell_) bell_ = std::make_shared<detail::Bell>();
    collect(answers);
    usual_lane_ = fresh.size() + under_way() >= bulk_messages ? Lane::bulk : Lane::prompt;
    std::vector<Run> runs;
    for (const Delivery* message : detail::kafka::take_runs(fresh, runs)) send(*message, answers);
    for (Run& run : runs) send(std::move(run), answers);
    if (std::exchange(unflushed_, false) && producer(Lane::bulk)) {
      producer(Lane::bulk)->flush();
      collect(answers);
    }
    if (!answers.empty() || wait.at_most.count() == 0) return;
    detail::wait_readable(bell_->fd(), wait);
    collect(answers);
  }

  void disconnect() noexcept override {
    for (const auto& client : producers_) {
      if (client) client->begin_closing();
    }
    runs_.reset();
    producers_ = {};
    waiting_.clear();
  }

  std::unique_ptr<Producer>& producer(Lane lane) { return producers_.at(static_cast<std::size_t>(lane)); }

  /// In every lane: a backlog that had once slipped into the prompt one would otherwise stay there.
  [[nodiscard]] std::size_t under_way() const {
    std::size_t count = 0;
    for (const auto& client : producers_) count += client ? client->under_way() : 0;
    return count;
  }

  void send(const Delivery& message, Answers& answers) {
    if (auto why = detail::kafka::obstacle(message)) return fail(message, Outcome::refused(std::move(*why)), answers);
    produce(message.payload.size() > large_bytes ? Lane::single : usual_lane_, message, answers);
  }

  void send(Run run, Answers& answers) {
    const auto plain = [&](const Delivery* message) {
      return message->payload.size() <= large_bytes && message->destination == run.front()->destination &&
             !detail::kafka::obstacle(*message);
    };
    // A full batch may have cut it short, and then it is not worth its two round trips.
    if (run.size() < min_run / 2 || std::chrono::steady_clock::now() < no_runs_until_ ||
        !std::ranges::all_of(run, plain)) {
      return send_in_turn(std::move(run), answers);
    }
    if (!runs_) runs_ = std::make_unique<Runs>(settings_, bell_);
    runs_->start(std::move(run));
  }

  void send_in_turn(Run run, Answers& answers) {
    const Delivery* first = run.front();
    run.pop_front();
    if (!run.empty()) waiting_.emplace(first, std::move(run));
    send(*first, answers);
  }

  /// For a message that has not been delivered, and so for all that wait for it.
  void fail(const Delivery& message, Outcome outcome, Answers& answers) {
    answers.push_back({&message, std::move(outcome)});
    const auto rest = waiting_.extract(&message);
    if (rest.empty()) return;
    for (const Delivery* next : rest.mapped()) answers.push_back({next, detail::behind_a_failure()});
  }

  void succeed(const Delivery& message, Answers& answers) {
    answers.push_back({&message, Outcome::delivered()});
    if (auto rest = waiting_.extract(&message)) send_in_turn(std::move(rest.mapped()), answers);
  }

  void collect_runs(Answers& answers) {
    if (!runs_ || runs_->collect(answers)) return;
    const auto left = runs_->unanswered();
    const Outcome late = Outcome::unavailable(complaint(RD_KAFKA_RESP_ERR__MSG_TIMED_OUT, runs_->producer()));
    runs_.reset();
    // The other producers can tell which message is to blame. A topic that takes no batch would end this one each time.
    no_runs_until_ = std::chrono::steady_clock::now() + std::chrono::seconds{10};
    for (const auto& [run, is_late] : left) {
      if (is_late) {
        for (const Delivery* message : run) answers.push_back({message, late});
      } else {
        send_in_turn(run, answers);
      }
    }
  }

  void produce(Lane lane, const Delivery& message, Answers& answers) {
    std::unique_ptr<Producer>& client = producer(lane);
    if (!client) {
      detail::kafka::Settings settings = settings_;
      if (lane == Lane::single) settings["batch.num.messages"] = "1";
      if (lane == Lane::bulk && !user_lingers_) settings["linger.ms"] = "10";
      client = std::make_unique<Producer>(settings, bell_);
    }
    unflushed_ = unflushed_ || (lane == Lane::bulk && !user_lingers_);
    const rd_kafka_resp_err_t error = client->produce(message);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) fail(message, judge(message, error, *client), answers);
  }

  void collect(Answers& answers) {
    bell_->silence();
    collect_runs(answers);
    for (const Lane lane : {Lane::prompt, Lane::bulk, Lane::single}) {
      std::unique_ptr<Producer>& client = producer(lane);
      if (!client) continue;
      std::vector<detail::kafka::Report> reports;
      const bool was_idle = client->under_way() == 0;
      client->collect(reports);
      if (const auto fatal = client->fatal_error()) {
        if (!was_idle) throw Error{ErrorKind::connection_lost, name_ + " ended the producer: " + *fatal};
        client.reset();
      }
      for (const auto& [message, error, partition] : reports) {
        if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
          succeed(*message, answers);
        } else if (lane != Lane::single && detail::kafka::about_a_batch(error)) {
          produce(Lane::single, *message, answers);
        } else {
          fail(*message, judge(*message, error, *client), answers);
        }
      }
    }
  }

  /// Only errors known to be about the message or its topic are refusals. After any other it may be in the log.
  [[nodiscard]] Outcome judge(const Delivery& message, rd_kafka_resp_err_t error, const Producer& client) const {
    if (detail::kafka::about_a_batch(error) || detail::kafka::about_a_topic(error)) {
      return Outcome::refused(name_ + " rejects " + std::to_string(message.payload.size()) + " bytes for the topic '" +
                              message.destination + "': " + rd_kafka_err2str(error));
    }
    return Outcome::unavailable(complaint(error, client));
  }

  [[nodiscard]] std::string complaint(rd_kafka_resp_err_t error, const Producer& client) const {
    return name_ + ": " + rd_kafka_err2str(error) + (client.trouble().empty() ? "" : " (" + client.trouble() + ")");
  }

  detail::kafka::Settings settings_;
  std::string name_;
  bool user_lingers_ = settings_.at("linger.ms") != "0";
  std::shared_ptr<detail::Bell> bell_;
  std::array<std::unique_ptr<Producer>, 3> producers_;
  Lane usual_lane_ = Lane::prompt;
  bool unflushed_ = false;  ///< Of the bulk lane.
  std::unique_ptr<Runs> runs_;
  detail::Time no_runs_until_ = detail::at_once;
  std::unordered_map<const Delivery*, Run> waiting_;  ///< By the message that each waits for.
};

}  // namespace outbox
