#pragma once
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/message.hpp"
#include "outbox/write/compose.hpp"
#include "outbox/write/statement.hpp"
#include "outbox/write/validate.hpp"
#include "outbox/write/writer.hpp"

namespace outbox {

/// The INSERT of some messages as a value, for a client that runs its statements itself. It owns all that it holds.
/// Run it once, inside your transaction. The constructors throw `Error` for an invalid message.
struct Insert : Statement {
  std::vector<std::string> message_ids;

  Insert(const Syntax& syntax, const Message& message, WriterOptions options = {})
      : Insert{syntax, std::span{&message, 1}, std::move(options)} {}
  Insert(const Syntax& syntax, std::initializer_list<Message> messages, WriterOptions options = {})
      : Insert{syntax, std::span{messages}, std::move(options)} {}

  Insert(Syntax syntax, std::span<const Message> messages, WriterOptions options = {})
      : message_ids{detail::admit_all(messages)} {
    syntax.max_statement_bytes = std::numeric_limits<std::size_t>::max();
    const detail::TableName table{std::move(options.table)};
    std::vector<Statement> statements = detail::Composer{syntax, table}.inserts(messages, message_ids);
    if (statements.empty()) detail::reject("the list", "is empty, and an INSERT needs a row");
    if (statements.size() > 1) detail::reject("the list", "needs over 65535 parameters; split it");
    static_cast<Statement&>(*this) = std::move(statements.front());
  }
};

}  // namespace outbox
