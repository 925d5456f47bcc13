#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "outbox/brokers/kafka/options.hpp"
#include "outbox/brokers/kafka/producer.hpp"
#include "outbox/brokers/predecessors.hpp"
#include "outbox/core/sender.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail::kafka {

/// Messages of one key for one topic, in order.
using Run = std::deque<const Delivery*>;

/// Puts the messages that share their key with another into `runs`, and returns the rest.
inline std::vector<const Delivery*> take_runs(std::span<const Delivery* const> messages, std::vector<Run>& runs) {
  const auto before = predecessors(messages);
  std::vector<const Delivery*> alone{messages.begin(), messages.end()};
  std::vector<std::size_t> run_of(messages.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const auto& previous = before[i];
    if (!previous) continue;
    if (const Delivery* first = std::exchange(alone[*previous], nullptr)) {
      run_of[*previous] = runs.size();
      runs.push_back({first});
    }
    run_of[i] = run_of[*previous];
    runs[run_of[i]].push_back(std::exchange(alone[i], nullptr));
  }
  std::erase(alone, nullptr);
  return alone;
}

/// Sends runs so that no message lands unless those before it have.
///
/// A broker takes the batches of a producer that it knows only in sequence. So the first message of a run goes alone,
/// which makes this producer known to the partition, and the rest follow to that same partition. librdkafka numbers
/// anew, past a missing message, when it gives up on one. Here it never does: messages have no timeout, and any other
/// failure ends the producer.
class Runs {
 public:
  /// Any front part of it may have landed, or may still.
  struct Unanswered {
    Run run;
    bool late;
  };

  Runs(Settings settings, std::shared_ptr<Bell> bell)
      : timeout_{std::stoi(settings.at("message.timeout.ms"))},
        producer_{gapless(std::move(settings)), std::move(bell)} {}

  void start(Run run) {
    const Delivery* first = run.front();
    failed_ = failed_ || producer_.produce(*first) != RD_KAFKA_RESP_ERR_NO_ERROR;
    by_front_.emplace(first, Open{std::move(run), std::chrono::steady_clock::now() + timeout_, false});
  }

  /// Adds what has been delivered. False after a failure or a timeout, when only `unanswered` is of use.
  bool collect(std::vector<Answer>& answers) {
    std::vector<Report> reports;
    producer_.collect(reports);
    for (const auto& [message, error, partition] : reports) {
      auto entry = error == RD_KAFKA_RESP_ERR_NO_ERROR ? by_front_.extract(message) : ByFront::node_type{};
      failed_ = failed_ || entry.empty();
      if (entry.empty()) continue;
      answers.push_back({message, Outcome::delivered()});
      Open& open = entry.mapped();
      open.run.pop_front();
      if (open.run.empty()) continue;
      if (!std::exchange(open.all_sent, true)) send_rest(open, partition);
      entry.key() = open.run.front();
      by_front_.insert(std::move(entry));
    }
    const Time now = std::chrono::steady_clock::now();
    return !failed_ && !producer_.fatal_error() &&
           std::ranges::none_of(by_front_, [&](const auto& entry) { return entry.second.deadline <= now; });
  }

  [[nodiscard]] std::vector<Unanswered> unanswered() const {
    const Time now = std::chrono::steady_clock::now();
    std::vector<Unanswered> runs;
    runs.reserve(by_front_.size());
    for (const auto& [front, open] : by_front_) runs.push_back({open.run, open.deadline <= now});
    return runs;
  }

  [[nodiscard]] const Producer& producer() const { return producer_; }

 private:
  struct Open {
    Run run;
    Time deadline;
    bool all_sent;
  };
  using ByFront = std::unordered_map<const Delivery*, Open>;

  static Settings gapless(Settings settings) {
    settings["enable.gapless.guarantee"] = "true";
    settings["message.timeout.ms"] = "0";
    return settings;
  }

  void send_rest(Open& open, std::int32_t partition) {
    open.deadline = std::chrono::steady_clock::now() + timeout_;
    for (const Delivery* message : open.run) {
      failed_ = failed_ || producer_.produce(*message, partition) != RD_KAFKA_RESP_ERR_NO_ERROR;
    }
  }

  std::chrono::milliseconds timeout_;
  Producer producer_;
  ByFront by_front_;
  bool failed_ = false;
};

}  // namespace outbox::detail::kafka
