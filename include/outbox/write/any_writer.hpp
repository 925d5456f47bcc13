#pragma once
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/message.hpp"
#include "outbox/write/transaction.hpp"
#include "outbox/write/writer.hpp"

namespace outbox {

/// A writer on any kind of connection. Code that takes one runs on any database and, in tests, in memory.
class AnyWriter : public detail::WriteForms {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  template <class Handle>
  AnyWriter(OutboxWriter<Handle> writer) {
    refer_to(std::make_shared<OutboxWriter<Handle>>(std::move(writer)));
  }

  /// The transaction must outlive this writer.
  template <class Handle>
  AnyWriter(Transaction<Handle>& transaction) {
    refer_to(&transaction);
  }
  // NOLINTEND(google-explicit-constructor)

  std::string schedule(const Message& message, const Due& due) { return schedule_(message, due); }
  bool cancel(std::string_view message_id) { return cancel_(message_id); }

 private:
  friend detail::WriteForms;

  void refer_to(const auto& writer) {
    write_ = [writer](std::span<const Message> messages) { return writer->write(messages); };
    schedule_ = [writer](const Message& message, const Due& due) { return writer->schedule(message, due); };
    cancel_ = [writer](std::string_view message_id) { return writer->cancel(message_id); };
  }

  std::vector<std::string> write_all(std::span<const Message> messages) { return write_(messages); }

  std::function<std::vector<std::string>(std::span<const Message>)> write_;
  std::function<std::string(const Message&, const Due&)> schedule_;
  std::function<bool(std::string_view)> cancel_;
};

}  // namespace outbox
