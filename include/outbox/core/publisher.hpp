#pragma once
#include <concepts>
#include <exception>
#include <span>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "outbox/core/delivery.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox {
namespace detail {
template <class F, class... Arguments>
concept Answers = std::invocable<F&, Arguments...> && OneOf<std::invoke_result_t<F&, Arguments...>, void, Outcome>;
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

/// A relay calls its publisher from one thread, or a callable from as many as it has `workers`.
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
}  // namespace detail
}  // namespace outbox
