#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "outbox/databases/mysql/syntax.hpp"
#include "outbox/sql/dialect.hpp"

namespace outbox::detail::mysql {

inline ForeignColumn::Kind kind_of(std::string_view type) {
  using enum ForeignColumn::Kind;
  const std::string_view name = type.substr(0, type.find_first_of("( "));
  if (name.ends_with("int") && !name.ends_with("point")) return integer;
  if (name.starts_with("date") || name == "timestamp") return time;
  if (name == "bit") return bit;
  if (type == "binary(16)") return binary_uuid;
  return name.ends_with("blob") || name.ends_with("binary") ? bytes : other;
}

inline std::vector<ForeignColumn> foreign_columns(SqlConnection& db, const std::string& table) {
  std::vector<ForeignColumn> columns;
  db.query(
      "SELECT COLUMN_NAME, COLUMN_TYPE, COLUMN_KEY FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND "
      "TABLE_NAME = '" +
          table + "'",
      [&](SqlRow row) { columns.push_back({std::string{row[0]}, kind_of(row[1]), row[2] == "PRI"}); });
  return columns;
}

inline std::string foreign_as_text(const std::string& column, ForeignColumn::Kind kind) {
  if (kind == ForeignColumn::Kind::bit) return "CONVERT(" + column + " + 0, CHAR)";
  const std::string value =
      kind != ForeignColumn::Kind::binary_uuid
          ? column
          : "LOWER(INSERT(INSERT(INSERT(INSERT(HEX(" + column + "), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, '-'))";
  return "CONVERT(" + value + " USING utf8mb4)";
}

inline std::string foreign_literal(const std::string& text, ForeignColumn::Kind kind) {
  // Compared with text, a large integer would be rounded.
  if (kind == ForeignColumn::Kind::integer || kind == ForeignColumn::Kind::bit) return text;
  return kind == ForeignColumn::Kind::binary_uuid ? "UNHEX(REPLACE(" + quote_text(text) + ", '-', ''))"
                                                  : quote_text(text);
}

}  // namespace outbox::detail::mysql
