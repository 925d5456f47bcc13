#pragma once
#include <array>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace outbox::detail {

inline constexpr int schema_version = 1;
/// In the order of MySQL's ENUM and of `MessageStatus`.
inline constexpr std::array<std::string_view, 3> status_names{"PENDING", "PUBLISHED", "DEAD"};

struct Column {
  std::string_view name;
  std::string_view type;  ///< As the catalogue spells it.
  std::string_view rest;
};

struct Table {
  std::string name;
  std::vector<Column> columns;
  std::vector<std::string> indexes;  ///< As the dialect's `describe` spells them.
  std::vector<std::string> creation;
};

/// What one outbox keeps in a database.
struct Schema {
  Table messages;
  Table scheduled;
  Table inbox;
  Table receipts;
  Table state;
  std::string state_row;  ///< Its INSERT, which may be repeated.

  [[nodiscard]] std::vector<const Table*> tables() const { return {&messages, &scheduled, &inbox, &receipts, &state}; }
};

/// What the catalogue says of a table.
struct FoundTable {
  std::map<std::string, std::string, std::less<>> column_types;
  std::vector<std::string> indexes;
  std::vector<std::string> flaws;  ///< Those that only this database can have.
};

template <class... Groups>
std::vector<Column> columns_of(const Groups&... groups) {
  std::vector<Column> columns;
  (columns.insert(columns.end(), groups.begin(), groups.end()), ...);
  return columns;
}

/// A line for each, ending in a comma.
inline std::string column_lines(std::span<const Column> columns) {
  std::string sql;
  for (const auto& [name, type, rest] : columns) {
    sql.append("  ").append(name).append(" ").append(type).append(" ").append(rest).append(",\n");
  }
  return sql;
}

inline std::string script_of(const Schema& schema, std::span<const std::string> extras = {}) {
  std::string script = "-- outbox schema version " + std::to_string(schema_version) + "\n";
  const auto add = [&](const std::string& statement) { script.append("\n").append(statement).append(";\n"); };
  for (const Table* table : schema.tables()) {
    for (const std::string& statement : table->creation) add(statement);
  }
  add(schema.state_row);
  for (const std::string& statement : extras) add(statement);
  return script;
}

}  // namespace outbox::detail
