#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "outbox/core/bell.hpp"
#include "outbox/core/delivery.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox::detail {

struct Answer {
  const Delivery* message;
  Outcome outcome;
};

/// How a publisher wants to be fed.
struct SendLimits {
  enum class Style {
    callable,   ///< One message at a time on each worker.
    batch,      ///< Answers for a whole batch before it takes the next.
    pipelined,  ///< Takes more while it owes answers.
  };

  Style style = Style::batch;
  std::size_t in_flight = std::numeric_limits<std::size_t>::max();
  /// Above 0, its messages go to many endpoints, each of which can be down or slow by itself.
  std::size_t per_endpoint = 0;
  /// Above 0, a key with this many messages at hand may send a run of them, all for one destination. The publisher sees
  /// to it that none arrives unless those before it have. It answers them in order, and at a failure all the rest.
  std::size_t min_run = 0;

  [[nodiscard]] bool overlapping() const {
    return style == Style::pipelined || (style == Style::callable && in_flight > 1);
  }
};

/// How long a pipelined sender may wait for a first answer.
struct Wait {
  std::stop_token stop;
  const Bell* bell = nullptr;  ///< Ends the wait early.
  std::chrono::milliseconds at_most{0};
};

/// Any publisher, as the relay sees it.
class Sender {
 public:
  virtual ~Sender() = default;

  [[nodiscard]] virtual SendLimits limits() const = 0;
  /// Every message is answered exactly once, by this call or, if pipelined, a later one, and stays valid until
  /// then. A pipelined sender is also called with nothing, a few times a second, to keep its connections alive.
  virtual std::vector<Answer> exchange(std::span<Delivery* const> fresh, const Wait& wait) = 0;
  /// Forgets the messages that it owes answers for.
  virtual void abandon() noexcept {}
  /// A name that is safe to log.
  virtual std::string endpoint_of(const std::string& /*destination*/) { return {}; }
};

/// Drives a sender without a relay, until all of `messages` are answered.
inline std::vector<Outcome> send_all(Sender& sender, std::vector<Delivery> messages, const std::stop_token& stop) {
  const SendLimits limits = sender.limits();
  const std::size_t window = limits.per_endpoint > 0 ? limits.per_endpoint : limits.in_flight;
  const auto bell = limits.style == SendLimits::Style::pipelined ? std::make_unique<Bell>() : nullptr;
  std::vector<Outcome> outcomes(messages.size());
  try {
    for (std::size_t sent = 0, answered = 0; answered < messages.size();) {
      std::vector<Delivery*> fresh;
      while (sent < messages.size() && sent - answered < window) fresh.push_back(&messages[sent++]);
      for (Answer& answer : sender.exchange(fresh, {stop, bell.get(), std::chrono::milliseconds{250}})) {
        outcomes[static_cast<std::size_t>(answer.message - messages.data())] = std::move(answer.outcome);
        ++answered;
      }
    }
  } catch (...) {
    sender.abandon();
    throw;
  }
  return outcomes;
}

}  // namespace outbox::detail
