#pragma once
#include <poll.h>

#include <array>
#include <exception>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <unordered_set>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/sender.hpp"

namespace outbox::detail {

/// Returns when `fd` is readable, the bell rings or the time is up.
inline void wait_readable(int fd, const Wait& wait) {
  if (wait.at_most.count() <= 0) return;
  std::array<pollfd, 2> entries{{{fd, POLLIN, 0}, {wait.bell->fd(), POLLIN, 0}}};
  poll(entries.data(), entries.size(), static_cast<int>(wait.at_most.count()));
}

/// The base of publishers that answer for each message as soon as they can, so that a slow one delays no other.
class PipelinedPublisher : public Sender {
 public:
  /// For use without a relay: returns when every message has its outcome.
  std::vector<Outcome> publish_batch(std::span<const Delivery> batch, const std::stop_token& stop = {}) {
    return send_all(*this, {batch.begin(), batch.end()}, stop);
  }

 private:
  /// Sends `fresh`, and adds the answers that have come, waiting for a first one as `wait` allows. If it throws,
  /// all that it still owes is unavailable.
  virtual void advance(std::span<Delivery* const> fresh, const Wait& wait, std::vector<Answer>& answers) = 0;
  /// Drops the connections, and every message with them.
  virtual void disconnect() noexcept = 0;

  std::vector<Answer> exchange(std::span<Delivery* const> fresh, const Wait& wait) final {
    owed_.insert(fresh.begin(), fresh.end());
    std::vector<Answer> answers;
    std::optional<std::string> fault;
    try {
      const std::stop_callback wake{wait.stop, [&] { wait.bell->ring(); }};
      if (!wait.stop.stop_requested()) advance(fresh, wait, answers);
    } catch (...) {
      fault = describe(std::current_exception());
    }
    if (wait.stop.stop_requested()) fault = "the relay is stopping";
    for (const Answer& answer : answers) owed_.erase(answer.message);
    if (!fault) return answers;
    // Any of them may have arrived.
    for (const Delivery* message : owed_) answers.push_back({message, Outcome::unavailable(*fault)});
    abandon();
    return answers;
  }

  void abandon() noexcept final {
    disconnect();
    owed_.clear();
  }

  std::unordered_set<const Delivery*> owed_;
};

}  // namespace outbox::detail
