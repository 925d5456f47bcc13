#pragma once
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/write/due.hpp"
#include "outbox/write/statement.hpp"

namespace outbox::detail {

/// Every statement that runs in a caller's transaction, for any database and client.
class Composer {
 public:
  /// Both databases count them in 16 bits. One message never needs as many.
  static constexpr std::size_t max_parameters = 65'535;

  Composer(const Syntax& syntax, const TableName& table) : syntax_{&syntax}, table_{&table} {}

  /// As few as keep the messages in order and within the limits. A message that is too large by itself still gets
  /// its statement.
  [[nodiscard]] std::vector<Statement> inserts(std::span<const Message> messages,
                                               std::span<const std::string> ids) const {
    const std::string head =
        "INSERT INTO " + syntax_->quote_name(table_->messages()) + "(" + content_columns + ")VALUES(";
    std::vector<Statement> statements;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (!statements.empty() && extend(statements.back(), bytes, messages[i], ids[i])) continue;
      Statement& statement = statements.emplace_back(Statement{head, {}});
      append_content(statement, messages[i], ids[i]);
      statement.sql += ')';
      bytes = bytes_of(statement);
    }
    return statements;
  }

  /// Changes no row if that id is scheduled already.
  [[nodiscard]] Statement schedule(const Message& message, std::string_view id, const Due& due) const {
    Statement statement =
        begin_insert(syntax_->insert_unless_dup.open, table_->scheduled(), std::string{content_columns} + ",due_at");
    append_content(statement, message, id);
    (statement.sql += ',') +=
        framed(due.is_delay() ? syntax_->after_now : syntax_->after_epoch, std::to_string(due.offset().count()));
    (statement.sql += ')') += syntax_->insert_unless_dup.close;
    return statement;
  }

  [[nodiscard]] bool touches_duplicates() const { return !syntax_->touch_dup.open.empty(); }

  /// Makes sure that there is a row to delete, and changes two if there was one. A DELETE that found none would lock
  /// the gap, and two transactions that then scheduled in it would deadlock.
  [[nodiscard]] Statement reserve(std::string_view id) const {
    Statement statement = begin_insert("INSERT INTO ", table_->scheduled(), std::string{content_columns} + ",due_at");
    append_content(statement, {}, id);
    statement.sql += "," + framed(syntax_->after_now, "0") + ")" + framed(syntax_->touch_dup, "due_at = due_at");
    return statement;
  }

  [[nodiscard]] Statement cancel(std::string_view id) const {
    Statement statement{"DELETE FROM " + syntax_->quote_name(table_->scheduled()) + " WHERE message_id = ", {}};
    syntax_->append_text(statement, id);
    return statement;
  }

  /// Changes exactly one row unless the inbox has that pair, and waits for a transaction that is adding it.
  [[nodiscard]] Statement receive(std::string_view consumer, std::string_view id) const {
    Statement statement = begin_insert("INSERT INTO ", table_->inbox(), "consumer,message_id");
    syntax_->append_text(statement, consumer);
    statement.sql += ',';
    syntax_->append_text(statement, id);
    (statement.sql += ')') += touches_duplicates() ? framed(syntax_->touch_dup, "received_at = received_at")
                                                   : std::string{syntax_->insert_unless_dup.close};
    return statement;
  }

 private:
  [[nodiscard]] Statement begin_insert(std::string_view verb, const std::string& table,
                                       const std::string& columns) const {
    return {std::string{verb} + syntax_->quote_name(table) + "(" + columns + ")VALUES(", {}};
  }

  /// Adds a row if it fits.
  bool extend(Statement& statement, std::size_t& bytes, const Message& message, std::string_view id) const {
    if (bytes + message.payload.size() > syntax_->max_statement_bytes) return false;
    const std::size_t sql_before = statement.sql.size();
    const std::size_t parameters_before = statement.parameters.size();
    statement.sql += ",(";
    append_content(statement, message, id);
    statement.sql += ')';
    bytes += bytes_of(statement, sql_before, parameters_before);
    if (bytes <= syntax_->max_statement_bytes && statement.parameters.size() <= max_parameters) return true;
    statement.sql.resize(sql_before);
    statement.parameters.resize(parameters_before);
    return false;
  }

  void append_content(Statement& statement, const Message& message, std::string_view id) const {
    const auto add = [&](std::string_view before, std::string_view text) {
      statement.sql += before;
      syntax_->append_text(statement, text);
    };
    add("", id);
    add(",", message.aggregate_type);
    add(",", message.aggregate_id);
    for (const std::string* optional : {&message.event_type, &message.destination}) {
      if (optional->empty()) {
        statement.sql += ",NULL";
      } else {
        add(",", *optional);
      }
    }
    statement.sql += ',';
    std::string_view before = syntax_->object.open;
    for (const auto& [name, value] : message.headers) {
      add(std::exchange(before, ","), name);
      add(",", value);
    }
    (statement.sql += message.headers.empty() ? "NULL" : syntax_->object.close) += ',';
    syntax_->append_bytes(statement, message.payload);
  }

  const Syntax* syntax_;
  const TableName* table_;
};

}  // namespace outbox::detail
