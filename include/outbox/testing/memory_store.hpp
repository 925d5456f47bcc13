#pragma once
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/store.hpp"
#include "outbox/core/stored_row.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/testing/fake_clock.hpp"
#include "outbox/testing/memory_table.hpp"
#include "outbox/write/driver.hpp"

namespace outbox {
namespace testing {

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
    const std::lock_guard lock{table_->mutex};
    std::vector<StoredMessage> messages;
    messages.reserve(table_->rows.size());
    for (const auto& [id, row] : table_->rows) messages.push_back(row);
    return messages;
  }

  [[nodiscard]] std::size_t pending() const {
    const std::lock_guard lock{table_->mutex};
    return table_->pending.size();
  }

  /// While false, writes, commits and the relay's calls fail with `connection_lost`.
  void set_available(bool available) const {
    const std::lock_guard lock{table_->mutex};
    table_->available = available;
  }

  /// Deletes every row and starts the ids again.
  void truncate() const {
    const std::lock_guard lock{table_->mutex};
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
  }

  std::shared_ptr<detail::MemoryTable> table_;
};

/// Stands where a `MYSQL` would: give its address to `OutboxWriter` or `Transaction`. As on a server, a
/// message draws its id when written and shows when committed. Destroying it rolls back.
class MemoryConnection {
 public:
  explicit MemoryConnection(const MemoryStore& store) : table_{store.table_} {}

  void begin() { open_ = true; }

  void commit() {
    auto rows = std::move(uncommitted_);
    rollback();
    const auto lock = table_->reach();
    for (StoredMessage& row : rows) {
      const detail::RowId id = row.id;
      table_->pending.insert(id);
      table_->rows[id] = std::move(row);
    }
  }

  void rollback() noexcept {
    uncommitted_.clear();
    open_ = false;
  }

  [[nodiscard]] bool in_transaction() const { return open_; }

 private:
  friend class detail::Driver<MemoryConnection*>;

  void insert(const Message& message, const std::string& id) {
    detail::Row row;
    static_cast<Message&>(row.delivery) = message;
    row.delivery.message_id = id;
    if (!message.headers.empty()) row.delivery.headers_json = nlohmann::json(message.headers).dump();
    detail::complete(row);
    const auto lock = table_->reach();
    row.delivery.id = ++table_->last_id;
    static_cast<Delivery&>(uncommitted_.emplace_back()) = std::move(row.delivery);
  }

  std::shared_ptr<detail::MemoryTable> table_;
  std::vector<StoredMessage> uncommitted_;
  bool open_ = false;
};

}  // namespace testing

template <>
class detail::Driver<testing::MemoryConnection*> {
 public:
  Driver(testing::MemoryConnection* connection, const TableName& /*table*/) : connection_{connection} {
    require_option(connection != nullptr, "the MemoryConnection* is null");
  }

  [[nodiscard]] bool in_transaction() const { return connection_->in_transaction(); }
  void insert(std::span<const Message> messages, std::span<const std::string> ids) {
    for (std::size_t i = 0; i < messages.size(); ++i) connection_->insert(messages[i], ids[i]);
  }
  void begin() { connection_->begin(); }
  void commit() { connection_->commit(); }
  void rollback() noexcept { connection_->rollback(); }

 private:
  testing::MemoryConnection* connection_;
};

}  // namespace outbox
