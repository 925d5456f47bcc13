#pragma once
#include <algorithm>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "simulation/dice.hpp"
#include "simulation/fiber.hpp"
#include "simulation/oracle.hpp"

namespace simulation {

using outbox::Delivery;
using outbox::Outcome;
using outbox::detail::Answer;
using outbox::detail::SendLimits;

/// What the relays of a run share, apart from the table.
struct Network {
  Dice dice;
  Oracle oracle;
  bool broker_down = false;
  bool database_down = false;
  /// Sends and statements that have timed out, and have yet to take effect.
  std::vector<std::function<void()>> stragglers;
};

inline SendLimits any_limits(Dice& dice) {
  using enum SendLimits::Style;
  const std::size_t some = 1 + dice.below(6);
  return dice.any_of<SendLimits>({{callable, 1},
                                  {batch},
                                  {.style = batch, .min_run = 2},
                                  {pipelined, some},
                                  {.style = pipelined, .min_run = 2},
                                  {pipelined, some, 1 + dice.below(2)}});
}

/// A publisher of any style that does the worst that its contract allows.
class Sender final : public outbox::detail::Sender {
 public:
  Sender(Network& network, SendLimits limits, const bool& crashed)
      : network_{&network}, limits_{limits}, crashed_{&crashed} {}

  [[nodiscard]] SendLimits limits() const override { return limits_; }
  std::string endpoint_of(const std::string& destination) override {
    Fiber::yield();
    return destination;
  }
  void abandon() noexcept override { open_.clear(); }

  std::vector<Answer> exchange(std::span<Delivery* const> fresh, const outbox::detail::Wait& /*wait*/) override {
    Fiber::yield();
    for (const Delivery* message : fresh) take(message);
    const bool may_wait = limits_.style == SendLimits::Style::pipelined;
    std::vector<Answer> answers;
    while (!open_.empty() && (!may_wait || !network_->dice.one_in(3))) {
      const auto run = open_.begin() + static_cast<std::ptrdiff_t>(network_->dice.below(open_.size()));
      answer_first(*run, answers);
      if (run->empty()) open_.erase(run);
    }
    Fiber::yield();
    return answers;
  }

 private:
  using Run = std::deque<const Delivery*>;

  void take(const Delivery* message) {
    const auto run = std::ranges::find_if(open_, [&](const Run& other) {
      return limits_.min_run > 0 && !message->aggregate_id.empty() &&
             other.back()->aggregate_id == message->aggregate_id && other.back()->destination == message->destination;
    });
    (run == open_.end() ? open_.emplace_back() : *run).push_back(message);
  }

  void answer_first(Run& run, std::vector<Answer>& answers) const {
    Dice& dice = network_->dice;
    Oracle& oracle = network_->oracle;
    const Delivery* first = run.front();
    oracle.require(first->payload.starts_with(first->message_id + ":"), "a payload was changed", number_of(*first));
    const bool reaches = !*crashed_ && !network_->broker_down;
    if (reaches && !dice.fault(5)) {
      oracle.arrived(number_of(*first));
      oracle.acknowledged(number_of(*first));
      answers.push_back({first, Outcome::delivered()});
      return run.pop_front();
    }
    if (reaches && dice.one_in(2)) {
      oracle.refused(number_of(*first));
      answers.push_back({first, Outcome::refused("no")});
      run.pop_front();
    } else if (reaches) {
      land_unheard(run);
    }
    for (const Delivery* message : run) answers.push_back({message, Outcome::unavailable("timed out")});
    run.clear();
  }

  /// Any front part of the run, now or later.
  void land_unheard(const Run& run) const {
    std::vector<std::size_t> landing(network_->dice.below(run.size() + 1));
    for (std::size_t i = 0; i < landing.size(); ++i) landing[i] = number_of(*run[i]);
    const auto land = [landing, &oracle = network_->oracle] {
      for (const std::size_t message : landing) oracle.arrived(message);
    };
    if (network_->dice.one_in(2)) return land();
    network_->stragglers.emplace_back(land);
  }

  Network* network_;
  SendLimits limits_;
  const bool* crashed_;
  std::vector<Run> open_;
};

}  // namespace simulation
