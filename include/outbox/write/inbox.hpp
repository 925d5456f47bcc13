#pragma once
#include <string_view>
#include <utility>

#include "outbox/core/table_name.hpp"
#include "outbox/write/driver.hpp"
#include "outbox/write/validate.hpp"
#include "outbox/write/writer.hpp"

namespace outbox {

/// Makes a consumer idempotent, by noting each message in the transaction that acts on it. Like `OutboxWriter`, it
/// borrows a connection, never begins or commits, and takes the name of the outbox table in its options.
template <class Handle>
class Inbox {
 public:
  explicit Inbox(Handle connection, WriterOptions options = {})
      : driver_{std::move(connection), detail::TableName{std::move(options.table)}} {}

  /// Whether to act: true unless a committed transaction, or this one, has asked the same. If an open one has, this
  /// waits for its end. After any `Error`, roll back and leave the message unacknowledged.
  [[nodiscard]] bool first_time(std::string_view consumer, std::string_view message_id) {
    detail::validate_name("consumer", consumer);
    detail::validate_name("message_id", message_id);
    return detail::inside_transaction(driver_, "write to the inbox").receive(consumer, message_id);
  }

 private:
  detail::Driver<Handle> driver_;
};

}  // namespace outbox
