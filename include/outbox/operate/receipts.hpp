#pragma once
// The rows in receipts are PENDING in the table, and published to an operator.
#include <cstddef>
#include <optional>
#include <string>

#include "outbox/core/ids.hpp"
#include "outbox/operate/context.hpp"
#include "outbox/sql/marker.hpp"
#include "outbox/sql/receipts.hpp"

namespace outbox::detail {

inline IdSet in_receipts(const Context& at) {
  IdSet ids;
  at.db.query("SELECT " + unless_void("row_ids", at.sql, at.table) + " FROM " + at.receipts() + " r", [&](SqlRow row) {
    for (const IdRange& range : parse_receipt(row[0])) ids.insert(range);
  });
  return ids;
}

/// Those that there are now; a relay may write more meanwhile.
inline void settle_receipts(const Context& at) {
  std::size_t left = 0;
  at.db.query("SELECT COUNT(*) FROM " + at.receipts(), [&](SqlRow row) { left = sql_number<std::size_t>(row[0]); });
  const Marker marker{at.db, at.sql, at.table};
  while (left > 0 && marker.settle(every_id.first)) --left;
}

/// The lowest pending row, in one half of the index, that is not among the `delivered`.
inline std::optional<RowId> first_undelivered(const Context& at, bool shelved, const IdSet& delivered) {
  constexpr std::size_t page = 2000;
  const std::string id{at.sql.indexed_id};
  const std::string select = "SELECT id FROM " + at.unfinished("PENDING", shelved) + " AND " + id + " >= ";
  const std::string order = " ORDER BY " + id + " LIMIT " + std::to_string(page);
  std::optional<RowId> found;
  RowId last = every_id.first;
  for (std::size_t rows = page; rows == page && !found;) {
    rows = 0;
    at.db.query(std::string{select}.append(std::to_string(delivered.end_of_run(last))).append(order), [&](SqlRow row) {
      ++rows;
      last = sql_number(row[0]);
      if (!found && !delivered.contains(last)) found = last;
    });
  }
  return found;
}

}  // namespace outbox::detail
