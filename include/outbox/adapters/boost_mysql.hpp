#pragma once
// For Boost.MySQL 1.87 or later, which you link yourself. Errors from the server are Boost's own.
#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/mysql/any_connection.hpp>
#include <boost/mysql/format_sql.hpp>
#include <boost/mysql/results.hpp>
#include <boost/mysql/with_diagnostics.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "outbox/writer.hpp"

namespace outbox {
namespace detail {
/// One round trip, and no prepared statement to close after an error. Our SQL has no `?` but its placeholders, and
/// ASCII is escaped alike in every character set.
inline std::string with_parameters_inline(const Statement& statement) {
  boost::mysql::format_context sql{{boost::mysql::ascii_charset, /*backslash_escapes=*/false}};
  std::string_view rest = statement.sql;
  for (const std::string& parameter : statement.parameters) {
    sql.append_raw(boost::mysql::runtime(take_until(rest, "?"))).append_value(parameter);
  }
  sql.append_raw(boost::mysql::runtime(rest));
  return std::move(sql).get().value();
}

inline boost::asio::awaitable<void> async_run(boost::mysql::any_connection& connection, std::string sql) {
  boost::mysql::results results;
  co_await connection.async_execute(sql, results, boost::mysql::with_diagnostics(boost::asio::use_awaitable));
}
}  // namespace detail

/// `OutboxWriter writer{BoostMySqlExecutor{connection}}`, after START TRANSACTION. Its calls block.
class BoostMySqlExecutor {
 public:
  static constexpr Syntax syntax = mysql_syntax;

  explicit BoostMySqlExecutor(boost::mysql::any_connection& connection) : connection_{&connection} {}

  std::uint64_t execute(const Statement& statement) {
    boost::mysql::results results;
    connection_->execute(detail::with_parameters_inline(statement), results);
    return results.affected_rows();
  }

 private:
  boost::mysql::any_connection* connection_;
};

/// For coroutines, after START TRANSACTION:
///
///     const outbox::Insert insert{outbox::mysql_syntax, {.aggregate_type = "Order", .payload = "..."}};
///     co_await outbox::async_write(connection, insert);
[[nodiscard]] inline boost::asio::awaitable<void> async_write(boost::mysql::any_connection& connection,
                                                              const Insert& insert) {
  return detail::async_run(connection, detail::with_parameters_inline(insert));
}

}  // namespace outbox
