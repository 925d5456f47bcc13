#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "outbox/core/table_name.hpp"
#include "outbox/core/text.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/schema.hpp"

namespace outbox::detail::mysql {

/// `found` is a name, a type, a collation and the extras.
inline void describe_column(const Column& wanted, SqlRow found, FoundTable& table) {
  std::string_view type = found[1];
  // MariaDB shows a width with integers, and has JSON only as another name.
  if (type == "int(11)" || type == "bigint(20)") type = type.substr(0, type.find('('));
  if (type == "longtext" && wanted.type == "json") type = wanted.type;
  table.column_types.emplace(wanted.name, type);

  const std::string subject = "column " + std::string{wanted.name};
  if (wanted.type.starts_with("varchar") && found[2] != "utf8mb4_0900_bin" && found[2] != "utf8mb4_nopad_bin") {
    table.flaws.push_back(subject + " has the collation " + std::string{found[2]} + ", not a no-pad binary one");
  }
  if (wanted.rest.ends_with("AUTO_INCREMENT") && found[3] != "auto_increment") {
    table.flaws.push_back(subject + " is not AUTO_INCREMENT");
  }
}

inline std::optional<FoundTable> describe(SqlConnection& db, const Table& wanted) {
  const std::string where = " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" + wanted.name + "'";
  bool exists = false;
  FoundTable table;
  db.query("SELECT ENGINE FROM information_schema.TABLES" + where, [&](SqlRow row) {
    exists = true;
    if (row[0] != "InnoDB") table.flaws.push_back("its engine is '" + std::string{row[0]} + "', not InnoDB");
  });
  if (!exists) return std::nullopt;
  db.query("SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, EXTRA FROM information_schema.COLUMNS" + where,
           [&](SqlRow row) {
             const auto column = std::ranges::find(wanted.columns, lower_case(row[0]), &Column::name);
             if (column != wanted.columns.end()) describe_column(*column, row, table);
           });
  db.query(
      "SELECT CONCAT(INDEX_NAME, ' (', GROUP_CONCAT(COLUMN_NAME ORDER BY SEQ_IN_INDEX SEPARATOR ', '), ')') FROM "
      "information_schema.STATISTICS" +
          where + " GROUP BY INDEX_NAME",
      [&](SqlRow row) { table.indexes.emplace_back(row[0]); });
  return table;
}

/// Each statement may be repeated, so a migration that was cut short or came second simply runs them again.
/// After an error the named lock goes with the connection, which the caller closes.
inline bool create(SqlConnection& db, const TableName& table, std::span<const std::string> statements) {
  // Lock names are global to the server and short, hence the checksum. A short wait stays within the read timeout.
  const std::string lock = "CONCAT('outbox.', CRC32(CONCAT(DATABASE(), '." + table.messages() + "')))";
  bool locked = false;
  db.query("SELECT GET_LOCK(" + lock + ", 1)", [&](SqlRow row) { locked = row[0] == "1"; });
  if (!locked) return false;
  for (const std::string& statement : statements) db.execute(statement);
  db.execute("DO RELEASE_LOCK(" + lock + ")");
  return true;
}

}  // namespace outbox::detail::mysql
