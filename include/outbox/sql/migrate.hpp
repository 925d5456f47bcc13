#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/core/text.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/schema.hpp"

namespace outbox::detail {

/// Compares an outbox's tables with the schema, and makes those that are missing.
class Migrator {
 public:
  Migrator(SqlConnection& db, const Dialect& dialect, const TableName& table)
      : db_{&db}, sql_{&dialect}, table_{&table}, schema_{dialect.schema(table)} {}

  /// Leaves out the inbox, which a relay's account need not be able to see.
  void verify() const {
    const Missing missing = look({&schema_.messages, &schema_.scheduled, &schema_.receipts});
    if (!missing.statements.empty()) throw absent(missing);
  }

  /// DDL queues behind open transactions and makes others queue behind it, so none runs unless it must.
  void migrate() const {
    bool created = false;
    for (int attempt = 0; attempt < 60; ++attempt) {
      const Missing missing = look({&schema_.messages, &schema_.scheduled, &schema_.inbox, &schema_.receipts});
      if (missing.statements.empty()) return;
      if (created) throw absent(missing);
      created = sql_->create(*db_, *table_, missing.statements);
    }
    throw Error{ErrorKind::lock_timeout, "another migration of '" + table_->messages() +
                                             "' has not finished, or something else that is not a "
                                             "table has one of its names; try again"};
  }

 private:
  struct Missing {
    std::string first;
    std::vector<std::string> statements;

    void add(const std::string& name, const std::vector<std::string>& creation) {
      if (first.empty()) first = name;
      statements.insert(statements.end(), creation.begin(), creation.end());
    }
  };

  static Error absent(const Missing& missing) {
    return {ErrorKind::schema, missing.first +
                                   " does not exist, or this user may not read it. Create it with migrate() or "
                                   "`outboxctl migrate`, or check the table option and the grants"};
  }

  /// Throws for what a migration could not mend. The version comes first, as a later one may explain the rest.
  [[nodiscard]] Missing look(const std::vector<const Table*>& tables) const {
    const bool has_state = exists(schema_.state);
    const bool has_row = has_state && has_version();
    Missing missing;
    for (const Table* table : tables) {
      if (!exists(*table)) missing.add("the table '" + table->name + "'", table->creation);
    }
    if (!has_state) missing.add("the table '" + schema_.state.name + "'", schema_.state.creation);
    if (!has_row) missing.add("the row of '" + schema_.state.name + "'", {schema_.state_row});
    return missing;
  }

  [[nodiscard]] bool has_version() const {
    std::optional<int> version;
    db_->query("SELECT schema_version FROM " + sql_->quote_name(schema_.state.name) + " WHERE id = 1",
               [&](SqlRow row) { version = sql_number<int>(row[0]); });
    if (version.value_or(schema_version) == schema_version) return version.has_value();
    throw Error{ErrorKind::schema, "the outbox '" + table_->messages() + "' has schema version " +
                                       std::to_string(version.value_or(0)) + ", and this release knows version " +
                                       std::to_string(schema_version) + ". Upgrade the library"};
  }

  /// Throws if it exists and differs. Further columns and indexes are the user's business.
  [[nodiscard]] bool exists(const Table& wanted) const {
    const std::optional<FoundTable> found = sql_->describe(*db_, wanted);
    if (!found) return false;
    std::string differences;
    const auto add = [&](const std::string& text) { differences += (differences.empty() ? "" : "; ") + text; };
    for (const std::string& flaw : found->flaws) add(flaw);
    for (const Column& column : wanted.columns) {
      const auto entry = found->column_types.find(column.name);
      const std::string subject = "column " + std::string{column.name};
      if (entry == found->column_types.end()) {
        add(subject + " is missing");
      } else if (entry->second != column.type) {
        add(subject + " is " + entry->second + ", not " + std::string{column.type});
      }
    }
    for (const std::string& index : wanted.indexes) {
      if (!std::ranges::contains(found->indexes, index)) add("there is no index " + index);
    }
    if (differences.empty()) return true;
    throw Error{ErrorKind::schema, "the table '" + wanted.name +
                                       "' is not one of ours: " + printable(differences, 2000) +
                                       ". Rename it, or choose another name with the table option"};
  }

  SqlConnection* db_;
  const Dialect* sql_;
  const TableName* table_;
  Schema schema_;
};

}  // namespace outbox::detail
