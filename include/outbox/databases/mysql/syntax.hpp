#pragma once
#include <string>
#include <string_view>

#include "outbox/core/text.hpp"
#include "outbox/write/statement.hpp"

namespace outbox {
namespace detail::mysql {

inline std::string quote_name(std::string_view name) { return enclosed(name, '`'); }

/// Hex means the same under every character set and SQL mode, which escaping does not.
inline void append_literal(std::string& sql, std::string_view bytes) {
  append_hex(sql += "X'", bytes);
  sql += '\'';
}

inline std::string quote_text(std::string_view text) {
  std::string sql = "_utf8mb4 ";
  append_literal(sql, text);
  return sql;
}

inline void append_hex_parameter(Statement& statement, std::string_view bytes) {
  // MariaDB can be set to take an empty string for NULL.
  if (bytes.empty()) return append_literal(statement.sql, bytes);
  statement.sql += "UNHEX(?)";
  append_hex(statement.parameters.emplace_back(), bytes);
}

inline void append_text_parameter(Statement& statement, std::string_view text) {
  statement.sql += "CONVERT(";
  append_hex_parameter(statement, text);
  statement.sql += " USING utf8mb4)";
}

}  // namespace detail::mysql

/// For MySQL and MariaDB. The placeholders are `?`.
inline constexpr Syntax mysql_syntax{
    .quote_name = detail::mysql::quote_name,
    .append_bytes = detail::mysql::append_hex_parameter,
    .append_text = detail::mysql::append_text_parameter,
    .object = {"JSON_OBJECT(", ")"},
    .after_epoch = {"TIMESTAMP'1970-01-01 00:00:00' + INTERVAL (", ") MICROSECOND"},
    .after_now = {"UTC_TIMESTAMP(6) + INTERVAL (", ") MICROSECOND"},
    .insert_unless_dup = {"INSERT IGNORE INTO ", ""},
    // A duplicate that is left as it is counts as one row, like a new one, if the client asked for found rows.
    .touch_dup = {" ON DUPLICATE KEY UPDATE ", " + INTERVAL 1 MICROSECOND"},
};

}  // namespace outbox
