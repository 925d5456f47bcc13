#pragma once
#include <chrono>
#include <cstddef>
#include <memory>
#include <stop_token>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/store_backend.hpp"

namespace outbox {
namespace detail {

inline void require_retention(std::chrono::milliseconds age) {
  require_option(age.count() > 0 && age <= std::chrono::years{100}, "the retention must be from 1 ms to 100 years");
}

}  // namespace detail

/// A cheap handle to one outbox table, safe to copy and to use from any thread. A `stop` token ends
/// a call at once; a connect that it interrupts runs on in the background until it ends or times out.
class Store {
 public:
  explicit Store(std::shared_ptr<detail::StoreBackend> backend) : backend_{std::move(backend)} {}

  /// Creates the tables unless they are current. Any number of processes may call it at once.
  void migrate(const std::stop_token& stop = {}) const {
    backend_->migrate(stop);
    backend_->watch(stop);
  }

  /// Throws unless the tables are current. Needs only the right to read them. Like `migrate`, it also throws if the
  /// store is to follow the database's log and cannot.
  void verify(const std::stop_token& stop = {}) const {
    backend_->connect(stop)->verify();
    backend_->watch(stop);
  }

  /// Makes the inbox forget the messages that came longer ago than `retention`, and says how many those were.
  /// `InboxCleaner` calls it regularly.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::size_t purge_inbox(std::chrono::milliseconds retention, const std::stop_token& stop = {}) const {
    detail::require_retention(retention);
    const auto session = backend_->connect(stop);
    std::size_t total = 0;
    while (const std::size_t count = session->purge_inbox(retention)) total += count;
    return total;
  }

  /// For the relay; not part of the public interface.
  [[nodiscard]] detail::StoreBackend& backend() const { return *backend_; }

 private:
  std::shared_ptr<detail::StoreBackend> backend_;
};

}  // namespace outbox
