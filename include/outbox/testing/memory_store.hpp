#pragma once
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "outbox/core/store.hpp"
#include "outbox/testing/fake_clock.hpp"
#include "outbox/testing/memory_session.hpp"
#include "outbox/testing/memory_table.hpp"

namespace outbox::testing {

/// An outbox table in memory, for `Relay` or `ManualRelay`. Its copies share the table.
class MemoryStore : public Store {
 public:
  /// On the real clock.
  MemoryStore()
      : MemoryStore{std::make_shared<detail::MemoryTable>(), [] { return std::chrono::steady_clock::now(); }} {}
  explicit MemoryStore(const FakeClock& clock)
      : MemoryStore{std::make_shared<detail::MemoryTable>(), [clock] { return clock.now(); }} {}

  /// Every committed row, by id.
  [[nodiscard]] std::vector<StoredMessage> messages() const {
    const std::scoped_lock lock{table_->mutex};
    std::vector<StoredMessage> messages;
    messages.reserve(table_->rows.size());
    for (const auto& [id, row] : table_->rows) messages.push_back(row);
    return messages;
  }

  [[nodiscard]] std::size_t pending() const {
    const std::scoped_lock lock{table_->mutex};
    return table_->pending.size();
  }

  /// Messages that have yet to enter the outbox.
  [[nodiscard]] std::size_t scheduled() const {
    const std::scoped_lock lock{table_->mutex};
    return table_->scheduled.size();
  }

  /// While false, writes, commits and the relay's calls fail with `connection_lost`.
  void set_available(bool available) const {
    const std::scoped_lock lock{table_->mutex};
    table_->available = available;
  }

  /// Deletes every row and starts the ids again.
  void truncate() const {
    const std::scoped_lock lock{table_->mutex};
    table_->rows.clear();
    table_->pending.clear();
    table_->last_id = 0;
  }

  [[nodiscard]] std::chrono::steady_clock::time_point now() const { return table_->clock(); }

 private:
  friend class MemoryConnection;

  MemoryStore(std::shared_ptr<detail::MemoryTable> table, std::function<detail::Time()> clock)
      : Store{std::make_shared<detail::MemoryBackend>(table)}, table_{std::move(table)} {
    table_->clock = std::move(clock);
    table_->epoch = table_->clock() - std::chrono::system_clock::now().time_since_epoch();
  }

  std::shared_ptr<detail::MemoryTable> table_;
};

}  // namespace outbox::testing
