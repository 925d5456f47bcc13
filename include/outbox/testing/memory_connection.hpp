#pragma once
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/stored_row.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/testing/memory_store.hpp"
#include "outbox/testing/memory_table.hpp"
#include "outbox/write/driver.hpp"
#include "outbox/write/due.hpp"

namespace outbox {
namespace testing {

/// Stands where a `MYSQL` or a `PGconn` would: give its address to `OutboxWriter`, `Transaction` or `Inbox`. As on a
/// server, a message draws its id when written and shows when committed. Destroying it rolls back.
class MemoryConnection {
 public:
  explicit MemoryConnection(const MemoryStore& store) : table_{store.table_} {}
  MemoryConnection(const MemoryConnection&) = delete;
  MemoryConnection& operator=(const MemoryConnection&) = delete;
  ~MemoryConnection() { rollback(); }

  void begin() { open_ = true; }

  void commit() {
    try {
      const auto lock = table_->reach();
      for (Delivery& message : work_.written) table_->add(std::move(message));
      for (auto& [id, entry] : work_.scheduled) {
        table_->scheduled.erase(id);
        if (entry) table_->scheduled.emplace(id, std::move(*entry));
      }
      table_->inbox.merge(work_.received);
    } catch (...) {
      rollback();
      throw;
    }
    rollback();
  }

  void rollback() noexcept {
    const std::scoped_lock lock{table_->mutex};
    for (const Key& key : work_.locked) table_->locked.erase(key);
    table_->unlocked.notify_all();
    work_ = {};
    open_ = false;
  }

  [[nodiscard]] bool in_transaction() const { return open_; }

 private:
  friend class detail::Driver<MemoryConnection*>;
  using Key = detail::MemoryTable::InboxKey;

  struct Work {
    std::vector<Delivery> written;
    std::map<std::string, std::optional<detail::MemoryTable::Scheduled>> scheduled;  ///< None is cancelled.
    std::map<Key, detail::Time> received;
    std::set<Key> locked;
  };

  static Delivery stored(const Message& message, const std::string& id) {
    detail::Row row;
    static_cast<Message&>(row.delivery) = message;
    row.delivery.message_id = id;
    if (!message.headers.empty()) row.delivery.headers_json = nlohmann::json(message.headers).dump();
    detail::complete(row);
    return std::move(row.delivery);
  }

  /// Reaches the table, and holds `key` until the transaction ends.
  std::unique_lock<std::mutex> lock_row(const Key& key) {
    auto lock = table_->reach();
    const auto free = [&] { return work_.locked.contains(key) || !table_->locked.contains(key); };
    if (!table_->unlocked.wait_for(lock, std::chrono::seconds{10}, free)) {
      throw Error{ErrorKind::lock_timeout, "another open MemoryConnection has used this id; end its transaction"};
    }
    work_.locked.insert(key);
    table_->locked.insert(key);
    return lock;
  }

  [[nodiscard]] bool is_scheduled(const std::string& id) const {
    const auto own = work_.scheduled.find(id);
    return own == work_.scheduled.end() ? table_->scheduled.contains(id) : own->second.has_value();
  }

  void insert(const Message& message, const std::string& id) {
    Delivery row = stored(message, id);
    const auto lock = table_->reach();
    row.id = ++table_->last_id;
    work_.written.push_back(std::move(row));
  }

  bool schedule(const Message& message, const std::string& id, const Due& due) {
    const auto lock = lock_row({"", id});
    if (is_scheduled(id)) return false;
    Delivery row = stored(message, id);
    row.id = ++table_->last_scheduled;
    work_.scheduled[id] = {std::move(row),
                           due.is_delay() ? table_->clock() + due.offset() : table_->epoch + due.offset()};
    return true;
  }

  bool cancel(const std::string& id) {
    const auto lock = lock_row({"", id});
    const bool found = is_scheduled(id);
    work_.scheduled[id].reset();
    return found;
  }

  bool receive(const Key& key) {
    const auto lock = lock_row(key);
    return !table_->inbox.contains(key) && work_.received.emplace(key, table_->clock()).second;
  }

  std::shared_ptr<detail::MemoryTable> table_;
  Work work_;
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
  [[nodiscard]] bool idle() const { return !in_transaction(); }
  void insert(std::span<const Message> messages, std::span<const std::string> ids) {
    for (std::size_t i = 0; i < messages.size(); ++i) connection_->insert(messages[i], ids[i]);
  }
  bool schedule(const Message& message, const std::string& id, const Due& due) {
    return connection_->schedule(message, id, due);
  }
  bool cancel(std::string_view id) { return connection_->cancel(std::string{id}); }
  bool receive(std::string_view consumer, std::string_view id) {
    return connection_->receive({std::string{consumer}, std::string{id}});
  }
  void begin() { connection_->begin(); }
  void commit() { connection_->commit(); }
  void rollback() noexcept { connection_->rollback(); }

 private:
  testing::MemoryConnection* connection_;
};

}  // namespace outbox
