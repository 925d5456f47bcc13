#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/write/driver.hpp"
#include "outbox/write/writer.hpp"

namespace outbox {
namespace detail {
template <class T>
concept Notifiable = requires(T& relay) { relay.notify(); };
}  // namespace detail

/// A scope guard for callers that have none. It begins a transaction, keeps the messages until `commit`,
/// and rolls back if it is destroyed first.
template <class Handle>
class Transaction : public detail::WriteForms {
 public:
  explicit Transaction(Handle connection, WriterOptions options = {})
      : driver_{connection, detail::TableName{std::move(options.table)}} {
    // On MySQL, BEGIN would silently commit what is open.
    if (!driver_.idle()) {
      throw Error{ErrorKind::already_in_transaction,
                  "cannot begin a transaction: this connection already has one open. End that one first, or write "
                  "into it with outbox::OutboxWriter"};
    }
    driver_.begin();
  }

  /// Also wakes `relay` after the commit. The relay must outlive the guard.
  template <detail::Notifiable Relay>
  Transaction(Handle connection, Relay& relay, WriterOptions options = {})
      : Transaction{connection, std::move(options)} {
    relay_ = &relay;
    notify_ = [](void* erased) { static_cast<Relay*>(erased)->notify(); };
  }

  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { rollback(); }

  /// As `OutboxWriter`'s. Neither is kept back until the commit. An error of the database's rolls back, as in `flush`.
  std::string schedule(const Message& message, const Due& due) {
    require_open();
    wrote_ = true;
    return or_roll_back([&] { return detail::schedule(driver_, message, due); }, ErrorKind::invalid_message);
  }
  bool cancel(std::string_view message_id) {
    require_open();
    return or_roll_back([&] { return detail::cancel(driver_, message_id); }, ErrorKind::invalid_message);
  }

  /// Writes the kept messages now, as is needed on both sides of a savepoint and before another writer uses
  /// the transaction. If it throws, it has rolled back, except after `connection_busy`: then read your results
  /// and call it again.
  void flush() {
    require_open();
    or_roll_back([&] { driver_.insert(messages_, ids_); });
    wrote_ = wrote_ || !messages_.empty();
    messages_.clear();
    ids_.clear();
  }

  /// Flushes and commits. If it throws, nothing was committed, unless the error's kind is
  /// `commit_outcome_unknown`: then look up a message's id on a new connection to find out.
  void commit() {
    flush();
    or_roll_back([&] { driver_.commit(); });
    finished_ = true;
    if (notify_ != nullptr && wrote_) notify_(relay_);
  }

  /// Does nothing once the transaction has ended. If unread results keep ROLLBACK from being sent, it
  /// hangs up instead.
  void rollback() noexcept {
    if (!std::exchange(finished_, true)) driver_.rollback();
  }

 private:
  friend detail::WriteForms;

  template <class Step>
  std::invoke_result_t<Step> or_roll_back(const Step& step, std::optional<ErrorKind> harmless = {}) {
    try {
      return step();
    } catch (const Error& error) {
      if (error.kind() != harmless) rollback();
      throw;
    } catch (...) {
      rollback();
      throw;
    }
  }

  void require_open() {
    require_unfinished();
    if (!driver_.in_transaction()) {
      rollback();
      throw Error{
          ErrorKind::not_in_transaction,
          "a deadlock, an error, DDL or a statement of yours ended the transaction early, and its messages were not "
          "written. Check each statement's result, and start again after a deadlock"};
    }
  }

  void require_unfinished() const {
    if (finished_) throw Error{ErrorKind::not_in_transaction, "this outbox::Transaction has ended; make a new one"};
  }

  std::vector<std::string> write_all(std::span<const Message> messages) {
    require_unfinished();
    auto ids = detail::admit_all(messages);
    or_roll_back([&] {
      messages_.insert(messages_.end(), messages.begin(), messages.end());
      ids_.insert(ids_.end(), ids.begin(), ids.end());
    });
    return ids;
  }

  detail::Driver<Handle> driver_;
  std::vector<Message> messages_;
  std::vector<std::string> ids_;
  void* relay_ = nullptr;
  void (*notify_)(void*) = nullptr;
  bool wrote_ = false;
  bool finished_ = false;
};

}  // namespace outbox
