#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/table_name.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/dialect.hpp"

namespace outbox::detail {

/// What every operation works with.
struct Context {
  SqlConnection& db;
  const Dialect& sql;
  const TableName& table;

  [[nodiscard]] std::string messages() const { return sql.quote_name(table.messages()); }
  [[nodiscard]] std::string scheduled() const { return sql.quote_name(table.scheduled()); }
  [[nodiscard]] std::string inbox() const { return sql.quote_name(table.inbox()); }
  [[nodiscard]] std::string receipts() const { return sql.quote_name(table.receipts()); }
  [[nodiscard]] std::string state() const { return sql.quote_name(table.state()); }

  /// What follows FROM for the rows that are PENDING or DEAD, through their index.
  [[nodiscard]] std::string unfinished(std::string_view status) const {
    return messages().append(sql.by_status).append(" WHERE status = '").append(status).append("'");
  }
  /// The same for one half of that index, which is in the order of `sql.indexed_id`.
  [[nodiscard]] std::string unfinished(std::string_view status, bool shelved) const {
    return unfinished(status) + " AND shelved = " + (shelved ? "TRUE" : "FALSE");
  }

  /// Tells the relay that rows have changed under it. `assignments` are more for the state row, each after a comma.
  void announce(const std::string& assignments = "") const {
    std::vector statements = sql.wake(table);
    statements.insert(statements.begin(),
                      "UPDATE " + state() + " SET commands = commands + 1" + assignments + " WHERE id = 1");
    try {
      db.transact(statements, {});
    } catch (const Error& error) {
      // A relay's own account may not wake one, which then hears of this at its next poll.
      if (error.kind() != ErrorKind::access_denied) throw;
      db.execute(statements.front());
    }
  }
};

}  // namespace outbox::detail
