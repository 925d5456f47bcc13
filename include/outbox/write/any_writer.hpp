#pragma once
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/message.hpp"
#include "outbox/write/transaction.hpp"
#include "outbox/write/writer.hpp"

namespace outbox {

/// A writer on any kind of connection. Code that takes one runs on MySQL and, in tests, in memory.
class AnyWriter : public detail::WriteForms<AnyWriter> {
 public:
  template <class Handle>
  AnyWriter(OutboxWriter<Handle> writer)  // NOLINT(google-explicit-constructor)
      : write_{[writer = std::move(writer)](std::span<const Message> messages) mutable {
          return writer.write(messages);
        }} {}

  /// The transaction must outlive this writer.
  template <class Handle>
  AnyWriter(Transaction<Handle>& transaction)  // NOLINT(google-explicit-constructor)
      : write_{[&transaction](std::span<const Message> messages) { return transaction.write(messages); }} {}

 private:
  friend detail::WriteForms<AnyWriter>;

  std::vector<std::string> write_all(std::span<const Message> messages) { return write_(messages); }

  std::function<std::vector<std::string>(std::span<const Message>)> write_;
};

}  // namespace outbox
