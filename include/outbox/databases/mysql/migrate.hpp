#pragma once
#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/client.hpp"
#include "outbox/databases/mysql/schema.hpp"
#include "outbox/sql/connection.hpp"

namespace outbox::detail::mysql {

/// What the catalogue says of one table.
class TableShape {
 public:
  TableShape(SqlConnection& db, const std::string& name) : name_{name} {
    const std::string where = " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" + name + "'";
    db.query("SELECT ENGINE FROM information_schema.TABLES" + where, [&](SqlRow row) { engine_ = row[0]; });
    if (!engine_) return;
    db.query("SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, EXTRA FROM information_schema.COLUMNS" + where,
             [&](SqlRow row) {
               columns_[lower_case(row[0])] = {common_type(row[1]), std::string{row[2]}, std::string{row[3]}};
             });
    db.query("SELECT INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS" + where + " ORDER BY SEQ_IN_INDEX",
             [&](SqlRow row) {
               std::string& columns = indexes_[std::string{row[0]}];
               (columns += columns.empty() ? "" : ", ") += row[1];
             });
  }

  [[nodiscard]] bool exists() const { return engine_.has_value(); }

  /// Throws if the table exists and differs. Further columns and indexes are the user's business.
  void require(std::span<const Column> columns, const std::map<std::string, std::string>& indexes) const {
    if (!engine_) return;
    std::string differences;
    const auto add = [&](const std::string& text) { differences += (differences.empty() ? "" : "; ") + text; };
    if (*engine_ != "InnoDB") add("its engine is '" + *engine_ + "', not InnoDB");
    for (const Column& column : columns) {
      if (const auto text = difference(column); !text.empty()) add("column " + std::string{column.name} + text);
    }
    for (const auto& [name, wanted] : indexes) {
      const auto found = indexes_.find(name);
      if (found == indexes_.end() || found->second != wanted) add(missing_index(name, wanted));
    }
    if (differences.empty()) return;
    throw Error{ErrorKind::schema, "the table '" + name_ + "' is not one of ours: " + printable(differences, 2000) +
                                       ". Rename it, or choose another name with the table option"};
  }

 private:
  struct Found {
    std::string type;
    std::string collation;
    std::string extra;
  };

  static std::string missing_index(const std::string& name, const std::string& columns) {
    return "there is no index " + name + " (" + columns + ")";
  }

  /// MariaDB shows a width with integers.
  static std::string common_type(std::string_view type) {
    if (type == "int(11)" || type == "bigint(20)") type = type.substr(0, type.find('('));
    return std::string{type};
  }

  [[nodiscard]] std::string difference(const Column& wanted) const {
    const auto entry = columns_.find(std::string{wanted.name});
    if (entry == columns_.end()) return " is missing";
    const Found& found = entry->second;
    const bool json_on_mariadb = wanted.type == "json" && found.type == "longtext";
    if (found.type != wanted.type && !json_on_mariadb) return " is " + found.type + ", not " + std::string{wanted.type};
    if (wanted.type.starts_with("varchar") && found.collation != "utf8mb4_0900_bin" &&
        found.collation != "utf8mb4_nopad_bin") {
      return " has the collation " + found.collation + ", not a no-pad binary one";
    }
    if (wanted.rest.ends_with("AUTO_INCREMENT") && found.extra != "auto_increment") return " is not AUTO_INCREMENT";
    return {};
  }

  std::string name_;
  std::optional<std::string> engine_;
  std::map<std::string, Found> columns_;
  std::map<std::string, std::string> indexes_;
};

/// Names what `migrate` has still to make, or nothing. Throws for what it could not mend.
inline std::string missing_part(SqlConnection& db, const TableName& table) {
  const TableShape state{db, table.state()};
  state.require(state_columns, {{"PRIMARY", "id"}});
  std::optional<int> version;
  if (state.exists()) {
    db.query("SELECT schema_version FROM " + quote_name(table.state()) + " WHERE id = 1",
             [&](SqlRow row) { version = sql_number<int>(row[0]); });
  }
  if (version.value_or(schema_version) != schema_version) {
    throw Error{ErrorKind::schema, "the outbox '" + table.messages() + "' has schema version " +
                                       std::to_string(version.value_or(0)) + ", and this release knows version " +
                                       std::to_string(schema_version) + ". Upgrade the library"};
  }
  const TableShape messages{db, table.messages()};
  messages.require(message_columns, {{"PRIMARY", "id"}, {"by_status", "status, shelved, id, size_bytes"}});
  if (!messages.exists()) return "the table '" + table.messages() + "'";
  if (!state.exists()) return "the table '" + table.state() + "'";
  return version ? "" : "the row of '" + table.state() + "'";
}

inline void verify(SqlConnection& db, const TableName& table) {
  const std::string missing = missing_part(db, table);
  if (missing.empty()) return;
  throw Error{ErrorKind::schema, missing +
                                     " does not exist, or this user may not read it. Create it with migrate() or "
                                     "`outboxctl migrate`, or check the table option and the grants"};
}

/// DDL queues behind open transactions and makes others queue behind it, so none runs unless it must.
/// The named lock goes with the connection, which the caller then closes.
inline void migrate(SqlConnection& db, const TableName& table) {
  if (missing_part(db, table).empty()) return;
  // Lock names are global to the server and short, hence the checksum. Short waits stay within the read timeout.
  const std::string lock =
      "SELECT GET_LOCK(CONCAT('outbox.', CRC32(CONCAT(DATABASE(), '." + table.messages() + "'))), ";
  bool locked = false;
  for (int second = 0; !locked; ++second) {
    if (second == 60) {
      throw Error{ErrorKind::lock_timeout,
                  "another migration of '" + table.messages() + "' has not finished; try again"};
    }
    db.query(lock + "1)", [&](SqlRow row) { locked = row[0] == "1"; });
  }
  if (missing_part(db, table).empty()) return;
  for (const std::string& statement : schema_statements(table)) db.execute(statement);
  verify(db, table);
}

}  // namespace outbox::detail::mysql
