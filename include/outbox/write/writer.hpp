#pragma once
#include <concepts>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/write/driver.hpp"
#include "outbox/write/due.hpp"
#include "outbox/write/validate.hpp"

namespace outbox {

struct WriterOptions {
  std::string table = default_table;
};

namespace detail {
template <class R>
concept MessageRange = requires(R& range) {
  { *std::ranges::begin(range) } -> std::convertible_to<Message>;
};

/// The three forms of `write`, over the `write_all` of each kind of writer.
class WriteForms {
 public:
  /// Returns the message's id. After any `Error`, roll back, or your rows commit without their message.
  std::string write(this auto&& self, const Message& message) {
    return std::move(self.write_all({&message, 1}).front());
  }

  /// Writes them in order. If one is invalid, none is written.
  std::vector<std::string> write(this auto&& self, std::initializer_list<Message> messages) {
    return self.write_all(messages);
  }

  template <MessageRange R>
  std::vector<std::string> write(this auto&& self, R&& messages) {
    if constexpr (std::convertible_to<R&, std::span<const Message>>) {
      return self.write_all(messages);
    } else {
      std::vector<Message> copies;
      for (auto&& message : messages) copies.push_back(std::forward<decltype(message)>(message));
      return self.write_all(copies);
    }
  }
};

inline std::vector<std::string> admit_all(std::span<const Message> messages) {
  std::vector<std::string> ids;
  ids.reserve(messages.size());
  for (const Message& message : messages) ids.push_back(admit(message));
  return ids;
}

template <class Handle>
std::string schedule(Driver<Handle>& driver, const Message& message, const Due& due) {
  std::string id = admit(message);
  if (!inside_transaction(driver, "schedule a message").schedule(message, id, due)) {
    reject("message_id", "is that of a message that is scheduled already; cancel that one first");
  }
  return id;
}

template <class Handle>
bool cancel(Driver<Handle>& driver, std::string_view message_id) {
  validate_name("message_id", message_id);
  return inside_transaction(driver, "cancel a message").cancel(message_id);
}
}  // namespace detail

/// Writes messages into the transaction that is open on a borrowed connection. It never begins, commits,
/// retries or reconnects. It is cheap to make, and belongs to whichever thread is using the connection.
template <class Handle>
class OutboxWriter : public detail::WriteForms {
 public:
  explicit OutboxWriter(Handle connection, WriterOptions options = {})
      : driver_{std::move(connection), detail::TableName{std::move(options.table)}} {}

  /// Keeps a message back until it is due. It then enters the outbox, behind what its key has there. Returns its id.
  std::string schedule(const Message& message, const Due& due) { return detail::schedule(driver_, message, due); }

  /// Takes back a scheduled message. False if there is none with that id, as after it has entered the outbox.
  bool cancel(std::string_view message_id) { return detail::cancel(driver_, message_id); }

 private:
  friend detail::WriteForms;

  std::vector<std::string> write_all(std::span<const Message> messages) {
    auto ids = detail::admit_all(messages);
    detail::inside_transaction(driver_, "write a message").insert(messages, ids);
    return ids;
  }

  detail::Driver<Handle> driver_;
};

}  // namespace outbox
