#pragma once
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/frame.hpp"

namespace outbox {

/// SQL with a placeholder for each parameter. Bind them in order, as strings. They are ASCII, so neither a client's
/// handling of NUL nor the connection's character set can change what is written.
struct Statement {
  std::string sql;
  std::vector<std::string> parameters;
};

/// How a database spells what a writer says. Users pass `mysql_syntax` or `postgres_syntax`; the fields are internal.
struct Syntax {
  using Frame = detail::Frame;

  std::string (*quote_name)(std::string_view name);
  void (*append_bytes)(Statement& statement, std::string_view bytes);
  void (*append_text)(Statement& statement, std::string_view text);
  Frame object;             ///< Around names and values in turn.
  Frame after_epoch;        ///< Around microseconds.
  Frame after_now;          ///< Likewise, on the database's clock.
  Frame insert_unless_dup;  ///< Around the table and its row.
  /// Around "time = time" after an INSERT, to lock and change a duplicate, which then counts as two rows. Empty where
  /// `insert_unless_dup` hides no other error and a DELETE locks no gap.
  Frame touch_dup;
  /// SQL and parameters together. A longer list of messages takes more statements.
  std::size_t max_statement_bytes = std::size_t{1} << 20U;
};

namespace detail {
inline std::size_t bytes_of(const Statement& statement, std::size_t from_sql = 0, std::size_t from_parameter = 0) {
  std::size_t bytes = statement.sql.size() - from_sql;
  for (std::size_t i = from_parameter; i < statement.parameters.size(); ++i) bytes += statement.parameters[i].size();
  return bytes;
}
}  // namespace detail
}  // namespace outbox
