#pragma once
#include <concepts>
#include <cstddef>
#include <exception>
#include <limits>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "outbox/core/delivery.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox {
namespace detail {
template <class F, class... Arguments>
concept Answers = std::invocable<F&, Arguments...> && OneOf<std::invoke_result_t<F&, Arguments...>, void, Outcome>;

inline std::string describe(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}
}  // namespace detail

/// Takes one message, and a `std::stop_token` if it likes. It returns an `Outcome`, or `void` for
/// delivered; throwing means refused. A `bool` or an error code is rejected because we could not tell
/// which value means success.
template <class P>
concept CallablePublisher = detail::Answers<P, const Delivery&> || detail::Answers<P, const Delivery&, std::stop_token>;

/// Gives one outcome per message, in order. No two messages of a batch share a key, so it may send them
/// in any order. Throwing means unavailable, because it names no message to blame.
template <class P>
concept BatchPublisher = requires(P& publisher, std::span<const Delivery> batch, std::stop_token stop) {
  { publisher.publish_batch(batch, stop) } -> std::same_as<std::vector<Outcome>>;
};

/// A relay calls its publisher from one thread.
template <class P>
concept Publisher = BatchPublisher<P> || CallablePublisher<P>;

namespace detail {
template <CallablePublisher P>
Outcome call_publisher(P& publisher, const Delivery& message, const std::stop_token& stop) {
  constexpr bool stoppable = !Answers<P, const Delivery&>;
  const auto call = [&] {
    if constexpr (stoppable) {
      return publisher(message, stop);
    } else {
      return publisher(message);
    }
  };
  // A call that was told to stop may have given up, by returning or by throwing.
  const auto unless_stopped = [&](Outcome outcome) {
    return stoppable && stop.stop_requested() ? Outcome::unavailable("the relay is stopping") : std::move(outcome);
  };
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      return unless_stopped(Outcome::delivered());
    } else {
      return call();
    }
  } catch (...) {
    return unless_stopped(Outcome::refused(describe(std::current_exception())));
  }
}

class ErasedPublisher {
 public:
  virtual ~ErasedPublisher() = default;
  virtual std::vector<Outcome> publish(std::span<const Delivery> batch, const std::stop_token& stop) = 0;
};

template <Publisher P>
class PublisherAdapter final : public ErasedPublisher {
 public:
  explicit PublisherAdapter(P publisher) : publisher_(std::move(publisher)) {}

  std::vector<Outcome> publish(std::span<const Delivery> batch, const std::stop_token& stop) override {
    if constexpr (BatchPublisher<P>) {
      return publisher_.publish_batch(batch, stop);
    } else {
      std::vector<Outcome> outcomes;
      for (const Delivery& message : batch) outcomes.push_back(call_publisher(publisher_, message, stop));
      return outcomes;
    }
  }

 private:
  P publisher_;
};
}  // namespace detail

/// Owns any publisher, so that a class can have a `Relay<AnyPublisher>` member.
class AnyPublisher {
 public:
  template <Publisher P>
  AnyPublisher(P publisher)  // NOLINT(google-explicit-constructor)
      : publisher_{std::make_unique<detail::PublisherAdapter<P>>(std::move(publisher))},
        max_batch_messages_{BatchPublisher<P> ? std::numeric_limits<std::size_t>::max() : 1} {}

  /// Always gives one outcome per message, whatever the publisher does.
  std::vector<Outcome> publish_batch(std::span<const Delivery> batch, const std::stop_token& stop) {
    std::string fault;
    try {
      auto outcomes = publisher_->publish(batch, stop);
      if (outcomes.size() == batch.size()) return outcomes;
      fault = "publish_batch gave " + std::to_string(outcomes.size()) + " outcomes for " +
              std::to_string(batch.size()) + " messages; it must give one for each";
    } catch (...) {
      fault = detail::describe(std::current_exception());
    }
    return {batch.size(), Outcome::unavailable(fault)};
  }

  /// 1 for a callable, so that the relay can mark, stop or give up the lease between two slow calls.
  [[nodiscard]] std::size_t max_batch_messages() const { return max_batch_messages_; }

 private:
  std::unique_ptr<detail::ErasedPublisher> publisher_;
  std::size_t max_batch_messages_;
};

}  // namespace outbox
