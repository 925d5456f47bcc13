#pragma once
#include <string>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/finding.hpp"
#include "outbox/operate/context.hpp"
#include "outbox/sql/migrate.hpp"

namespace outbox::detail {

/// Tries what a relay does, on no rows. That asks the server itself, whatever roles stand in between.
inline void check_grants(const Context& at, std::vector<Finding>& findings) {
  const auto needs = [&](const std::string& right, const std::string& table, const std::string& statement) {
    try {
      at.db.execute(statement + " WHERE FALSE");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::access_denied) throw;
      findings.push_back({Finding::Severity::problem, "grant",
                          "A relay needs a grant that this account lacks: GRANT " + right + " ON " + table + "."});
    }
  };
  needs("UPDATE", at.table.state(), "UPDATE " + at.state() + " SET paused = 0");
  needs("UPDATE", at.table.messages(), "UPDATE " + at.messages() + " SET attempts = 0");
  needs("DELETE", at.table.messages(), "DELETE FROM " + at.messages());
  needs("INSERT", at.table.messages(),
        "INSERT INTO " + at.messages() + " (aggregate_type, payload) SELECT '', '' FROM " + at.state());
  needs("UPDATE", at.table.scheduled(), "UPDATE " + at.scheduled() + " SET event_type = NULL");
  needs("DELETE", at.table.scheduled(), "DELETE FROM " + at.scheduled());
  needs("INSERT", at.table.receipts(),
        "INSERT INTO " + at.receipts() +
            " (row_ids, row_count, last_id, last_message_id, last_created_us) SELECT '', 0, 0, '', 0 FROM " +
            at.state());
  needs("UPDATE", at.table.receipts(), "UPDATE " + at.receipts() + " SET row_count = 0");
  needs("DELETE", at.table.receipts(), "DELETE FROM " + at.receipts());
}

inline std::vector<Finding> doctor(const Context& at) {
  std::vector<Finding> findings;
  try {
    Migrator{at.db, at.sql, at.table}.verify();
    check_grants(at, findings);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::schema && error.kind() != ErrorKind::access_denied) throw;
    findings.push_back(
        {Finding::Severity::problem, error.kind() == ErrorKind::schema ? "schema" : "grant", error.what()});
  }
  for (const Setting& setting : at.sql.settings) {
    at.db.query("SELECT CASE WHEN " + std::string{setting.is_bad} + " THEN 1 ELSE 0 END", [&](SqlRow row) {
      if (row[0] == "1") findings.push_back({setting.severity, std::string{setting.name}, std::string{setting.advice}});
    });
  }
  return findings;
}

}  // namespace outbox::detail
