#pragma once
#include <memory>
#include <utility>

#include "outbox/core/any_publisher.hpp"
#include "outbox/core/options.hpp"
#include "outbox/core/stats.hpp"
#include "outbox/core/store.hpp"
#include "outbox/relay/runner.hpp"

namespace outbox {

/// Delivers a store's messages to a publisher, on threads of its own. Of all the relays of a table, one
/// works and the rest stand by. Every method may be called from any thread.
template <Publisher P>
class Relay {
 public:
  /// Connects to nothing. Throws `Error` for a bad option.
  Relay(const Store& store, P publisher, RelayOptions options = {})
      : store_{store},
        runner_{std::make_unique<detail::Runner>(store, detail::routing_of(std::move(publisher)), std::move(options))} {
  }

  /// Returns at once, and needs neither the database nor the broker to be up. Does nothing if running.
  void start() { runner_->start(); }

  /// Finishes the sends under way, marks them and hands the lease over, within `stop_deadline`. Whatever is
  /// undelivered stays in the table. The destructor stops too. From inside a publisher or logger, this
  /// only begins the stop, and the relay must not be destroyed there.
  void stop() noexcept { runner_->stop(); }

  /// Call it after a commit, to skip the wait for the next poll.
  void notify() { runner_->notify(); }

  [[nodiscard]] RelayStats stats() const { return runner_->stats(); }

  [[nodiscard]] const Store& store() const { return store_; }

 private:
  Store store_;
  std::unique_ptr<detail::Runner> runner_;
};

}  // namespace outbox
