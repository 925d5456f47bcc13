#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "outbox/databases/postgres/catalogue.hpp"
#include "outbox/sql/dialect.hpp"

namespace outbox::detail::postgres {

inline ForeignColumn::Kind kind_of(std::string_view type) {
  using enum ForeignColumn::Kind;
  if (type == "bigint" || type == "integer" || type == "smallint") return integer;
  if (type == "date" || type.starts_with("timestamp")) return time;
  if (type == "oid") return large_object;
  return type == "bytea" ? bytes : other;
}

inline std::vector<ForeignColumn> foreign_columns(SqlConnection& db, const std::string& table) {
  std::vector<ForeignColumn> columns;
  db.query(
      "SELECT attname::text, format_type((SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE oid END FROM pg_type "
      "WHERE oid = atttypid), NULL), (SELECT COUNT(*) FROM pg_index WHERE indrelid = attrelid AND "
      "indisprimary AND attnum = ANY (indkey)) FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attrelid "
      "= " +
          oid_of(table),
      [&](SqlRow row) { columns.push_back({std::string{row[0]}, kind_of(row[1]), row[2] == "1"}); });
  return columns;
}

inline std::string foreign_as_text(const std::string& column, ForeignColumn::Kind kind) {
  return kind == ForeignColumn::Kind::bytes ? "convert_from(" + column + ", 'UTF8')" : column + "::text";
}

inline std::string foreign_literal(const std::string& text, ForeignColumn::Kind kind) {
  return kind == ForeignColumn::Kind::bytes ? "convert_to(" + quote_text(text) + ", 'UTF8')" : quote_text(text);
}

}  // namespace outbox::detail::postgres
