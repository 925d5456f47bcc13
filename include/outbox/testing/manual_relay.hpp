#pragma once
#include <cstddef>
#include <mutex>
#include <utility>

#include "outbox/core/any_publisher.hpp"
#include "outbox/core/options.hpp"
#include "outbox/core/stats.hpp"
#include "outbox/relay/engine.hpp"
#include "outbox/testing/memory_store.hpp"

namespace outbox::testing {

/// The real relay without its threads: it works only inside `step`, on the store's clock, and its
/// jitter is the same in every run.
class ManualRelay {
 public:
  ManualRelay(const MemoryStore& store, AnyPublisher publisher, RelayOptions options = {})
      : store_{store},
        engine_{store, std::move(publisher).routing(), std::move(options), [store] { return store.now(); }, 1} {
    engine_.start({});
  }

  /// Does all that is due: moves scheduled messages, reads, sends and marks. Returns how many messages were delivered.
  std::size_t step() {
    detail::Engine::Lock lock{mutex_};
    const auto before = engine_.stats().delivered;
    engine_.wake();
    engine_.look_for_scheduled();
    run(lock);
    return engine_.stats().delivered - before;
  }

  /// Hands the lease over. A relay that is destroyed without this has crashed, as far as others can tell.
  void stop() {
    detail::Engine::Lock lock{mutex_};
    engine_.stop();
    run(lock);
  }

  /// Does nothing, as `step` always looks at the table. It lets a `Transaction` take this relay.
  void notify() const {}

  [[nodiscard]] RelayStats stats() const {
    const std::scoped_lock lock{mutex_};
    return engine_.stats();
  }

 private:
  void run(detail::Engine::Lock& lock) {
    // Fixed, so that on the real clock, too, a step ends instead of following the retries.
    const detail::Time now = store_.now();
    for (bool worked = true; worked;) {
      worked = false;
      for (std::size_t role = 0; role < engine_.roles(); ++role) {
        engine_.hurry_marks();
        if (engine_.due(role, now) > now) continue;
        engine_.turn(role, now, lock);
        engine_.log(lock);
        worked = true;
      }
    }
  }

  MemoryStore store_;
  mutable std::mutex mutex_;
  detail::Engine engine_;
};

}  // namespace outbox::testing
