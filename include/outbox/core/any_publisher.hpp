#pragma once
#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/publisher.hpp"
#include "outbox/core/routing.hpp"
#include "outbox/core/sender.hpp"

namespace outbox {
namespace detail {

template <CallablePublisher P>
class CallableSender final : public Sender {
 public:
  explicit CallableSender(P publisher) : publisher_(std::move(publisher)) {}

  [[nodiscard]] SendLimits limits() const override { return {SendLimits::Style::callable, 1}; }

  std::vector<Answer> exchange(std::span<Delivery* const> fresh, const Wait& wait) override {
    std::vector<Answer> answers;
    for (const Delivery* message : fresh) answers.push_back({message, call_publisher(publisher_, *message, wait.stop)});
    return answers;
  }

 private:
  P publisher_;
};

/// Gives one answer per message, whatever the publisher does.
class BatchSender : public Sender {
 public:
  [[nodiscard]] SendLimits limits() const final { return {}; }

  std::vector<Answer> exchange(std::span<Delivery* const> fresh, const Wait& wait) final {
    std::vector<Delivery> batch;
    batch.reserve(fresh.size());
    for (Delivery* message : fresh) batch.push_back(std::move(*message));
    std::vector<Outcome> outcomes = checked(batch, wait.stop);
    std::vector<Answer> answers;
    answers.reserve(fresh.size());
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      *fresh[i] = std::move(batch[i]);
      answers.push_back({fresh[i], std::move(outcomes[i])});
    }
    return answers;
  }

 private:
  virtual std::vector<Outcome> publish(std::span<const Delivery> batch, const std::stop_token& stop) = 0;

  std::vector<Outcome> checked(std::span<const Delivery> batch, const std::stop_token& stop) {
    std::string fault;
    try {
      auto outcomes = publish(batch, stop);
      if (outcomes.size() == batch.size()) return outcomes;
      fault = "publish_batch gave " + std::to_string(outcomes.size()) + " outcomes for " +
              std::to_string(batch.size()) + " messages; it must give one for each";
    } catch (...) {
      fault = describe(std::current_exception());
    }
    return {batch.size(), Outcome::unavailable(fault)};
  }
};

template <BatchPublisher P>
class BatchSenderOf final : public BatchSender {
 public:
  explicit BatchSenderOf(P publisher) : publisher_(std::move(publisher)) {}

 private:
  std::vector<Outcome> publish(std::span<const Delivery> batch, const std::stop_token& stop) override {
    return publisher_.publish_batch(batch, stop);
  }

  P publisher_;
};

template <Publisher P>
std::unique_ptr<Sender> sender_of(P publisher) {
  if constexpr (std::derived_from<P, Sender>) {
    return std::make_unique<P>(std::move(publisher));
  } else if constexpr (BatchPublisher<P>) {
    return std::make_unique<BatchSenderOf<P>>(std::move(publisher));
  } else {
    return std::make_unique<CallableSender<P>>(std::move(publisher));
  }
}

/// A router keeps its routes apart, however it is wrapped or nested.
template <Publisher P>
Routing routing_of(P publisher) {
  if constexpr (requires {
                  { std::move(publisher).routing() } -> std::same_as<Routing>;
                }) {
    return std::move(publisher).routing();
  } else {
    Routing routing{{}, [](const Delivery&) { return std::size_t{0}; }};
    routing.targets.push_back({"default", sender_of(std::move(publisher))});
    return routing;
  }
}

}  // namespace detail

/// Owns any publisher, so that a class can have a `Relay<AnyPublisher>` member.
class AnyPublisher {
 public:
  template <Publisher P>
  AnyPublisher(P publisher)  // NOLINT(google-explicit-constructor)
      : routing_{detail::routing_of(std::move(publisher))} {}

  /// Always gives one outcome per message, whatever the publisher does.
  std::vector<Outcome> publish_batch(
      std::span<const Delivery> batch,
      const std::stop_token& stop = {}) {  // NOLINT(readability-make-member-function-const)
    return detail::send_routed(routing_.targets, routing_.pick, batch, stop);
  }

  /// For the relay; not part of the public interface.
  detail::Routing routing() && { return std::move(routing_); }

 private:
  detail::Routing routing_;
};

}  // namespace outbox
