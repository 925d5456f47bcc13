#pragma once
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "outbox/core/delivery.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox::testing {

/// A publisher that remembers what it was given and answers as scripted, by default with delivered.
/// Its copies share all of that, so keep one and give the relay another. Safe from any thread.
class RecordingPublisher {
 public:
  using Rule = std::function<Outcome(const Delivery&)>;

  /// Answers for the next `times` messages, after any that are scripted already.
  void answer_next(const Outcome& outcome, std::size_t times = 1) const {
    const std::scoped_lock lock{state_->mutex};
    state_->script.insert(state_->script.end(), times, outcome);
  }

  /// Answers whenever the script has run out. An empty rule delivers everything again.
  void answer_with(Rule rule) const {
    const std::scoped_lock lock{state_->mutex};
    state_->rule = std::move(rule);
  }

  /// The messages that it answered with delivered, in order.
  [[nodiscard]] std::vector<Delivery> delivered() const {
    const std::scoped_lock lock{state_->mutex};
    return state_->delivered;
  }

  /// Every message that it was given, once for each time.
  [[nodiscard]] std::vector<Delivery> attempts() const {
    const std::scoped_lock lock{state_->mutex};
    return state_->attempts;
  }

  Outcome operator()(const Delivery& message) const {
    std::unique_lock lock{state_->mutex};
    state_->attempts.push_back(message);
    Outcome outcome = Outcome::delivered();
    if (!state_->script.empty()) {
      outcome = std::move(state_->script.front());
      state_->script.pop_front();
    } else if (const Rule rule = state_->rule) {
      // The rule may be slow, or ask what has been delivered.
      lock.unlock();
      outcome = rule(message);
      lock.lock();
    }
    if (outcome.kind == Outcome::Kind::delivered) state_->delivered.push_back(message);
    return outcome;
  }

 private:
  struct State {
    std::mutex mutex;
    std::deque<Outcome> script;
    Rule rule;
    std::vector<Delivery> attempts;
    std::vector<Delivery> delivered;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace outbox::testing
