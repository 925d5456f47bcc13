#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/write/compose.hpp"
#include "outbox/write/due.hpp"

namespace outbox::detail {

/// What the writer and the inbox need from a borrowed connection. Each kind of handle specialises it, to the four
/// methods of `SqlDriver` and:
///
///     Driver(Handle, TableName);
///     bool in_transaction();
///     bool idle();  // Not even in a transaction that has failed. These four are only for `Transaction`.
///     void begin();
///     void commit();
///     void rollback() noexcept;
template <class Handle>
class Driver;

/// A driver, over a connection that offers:
///
///     const Syntax& syntax_for(std::span<const Message>);
///     std::uint64_t run(std::span<const Statement>, std::string_view task);  // the rows that the last one changed
template <class Connection>
class SqlDriver : public Connection {
 public:
  template <class Handle>
  SqlDriver(Handle handle, TableName table) : Connection{std::move(handle)}, table_{std::move(table)} {}

  void insert(std::span<const Message> messages, std::span<const std::string> ids) {
    this->run(composer(messages).inserts(messages, ids), "write to the outbox");
  }
  /// False if that id is scheduled already.
  bool schedule(const Message& message, const std::string& id, const Due& due) {
    return changes(composer({&message, 1}).schedule(message, id, due), "schedule a message") == 1;
  }
  bool cancel(std::string_view id) {
    constexpr std::string_view task = "cancel a message";
    const Composer sql = composer({});
    const bool existed = !sql.touches_duplicates() || changes(sql.reserve(id), task) == 2;
    return changes(sql.cancel(id), task) == 1 && existed;
  }
  /// False if the inbox has that pair.
  bool receive(std::string_view consumer, std::string_view id) {
    return changes(composer({}).receive(consumer, id), "write to the inbox") == 1;
  }

 private:
  Composer composer(std::span<const Message> messages) { return {this->syntax_for(messages), table_}; }
  std::uint64_t changes(const Statement& statement, std::string_view task) { return this->run({&statement, 1}, task); }

  TableName table_;
};

/// `task` completes "cannot ...".
template <class Handle>
Driver<Handle>& inside_transaction(Driver<Handle>& driver, std::string_view task) {
  if (driver.in_transaction()) return driver;
  throw Error{ErrorKind::not_in_transaction,
              "cannot " + std::string{task} +
                  ": no transaction is open on this connection. Run BEGIN first, even with autocommit off, or use "
                  "outbox::Transaction. If a deadlock or an error ended the transaction, start it again"};
}

}  // namespace outbox::detail
