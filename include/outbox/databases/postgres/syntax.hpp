#pragma once
#include <string>
#include <string_view>

#include "outbox/core/text.hpp"
#include "outbox/write/statement.hpp"

namespace outbox {
namespace detail::postgres {

inline std::string quote_name(std::string_view name) { return enclosed(name, '"'); }

/// Means the same whatever `standard_conforming_strings` is. `text` is UTF-8 without NUL.
inline std::string quote_text(std::string_view text) {
  std::string sql = "E'";
  for (const char c : text) sql.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return sql + "'";
}

/// Returns the new parameter, a bytea: the server would convert text from the connection's encoding.
inline std::string& add_parameter(Statement& statement) {
  statement.sql.append("$").append(std::to_string(statement.parameters.size() + 1)).append("::bytea");
  return statement.parameters.emplace_back();
}

inline void append_hex_parameter(Statement& statement, std::string_view bytes) {
  append_hex(add_parameter(statement) = "\\x", bytes);
}

template <auto append_bytes>
void append_as_text(Statement& statement, std::string_view text) {
  statement.sql += "convert_from(";
  append_bytes(statement, text);
  statement.sql += ",'UTF8')";
}

}  // namespace detail::postgres

/// The placeholders are `$1`, `$2` and so on.
inline constexpr Syntax postgres_syntax{
    .quote_name = detail::postgres::quote_name,
    .append_bytes = detail::postgres::append_hex_parameter,
    .append_text = detail::postgres::append_as_text<detail::postgres::append_hex_parameter>,
    .object = {"jsonb_object(ARRAY[", "])"},
    .after_epoch = {"timestamptz 'epoch' + (", ")::float8 * interval '1 microsecond'"},
    .after_now = {"clock_timestamp() + (", ")::float8 * interval '1 microsecond'"},
    .insert_unless_dup = {"INSERT INTO ", " ON CONFLICT DO NOTHING"},
    .touch_dup = {},
};

}  // namespace outbox
