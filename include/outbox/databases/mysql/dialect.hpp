#pragma once
#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/databases/mysql/catalogue.hpp"
#include "outbox/databases/mysql/connection.hpp"
#include "outbox/databases/mysql/foreign.hpp"
#include "outbox/databases/mysql/schema.hpp"
#include "outbox/databases/mysql/settings.hpp"
#include "outbox/databases/mysql/syntax.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox::detail::mysql {

/// As a join. With IN, even under a hint, the optimiser may scan a small table, and wait for the rows of open
/// transactions.
inline std::string delete_listed(const std::string& table, std::string_view hint, const std::string& column,
                                 const std::string& list) {
  return "DELETE t FROM JSON_TABLE(JSON_ARRAY(" + list + "), '$[*]' COLUMNS (listed " +
         (column == "id" ? "BIGINT" : "VARCHAR(256) CHARACTER SET utf8mb4") + " PATH '$')) j STRAIGHT_JOIN " + table +
         " t" + std::string{hint} + " ON t." + column + " = listed WHERE TRUE";
}

inline constexpr Dialect dialect{
    .quote_name = quote_name,
    .quote_text = quote_text,
    .now = "UTC_TIMESTAMP(6)",
    .epoch = "TIMESTAMP'1970-01-01 00:00:00'",
    .plus_microseconds =
        [](std::string_view time, std::string_view count) {
          return std::string{time}.append(" + INTERVAL (").append(count).append(") MICROSECOND");
        },
    .microseconds_between =
        [](std::string_view from, std::string_view to) {
          return std::string{"TIMESTAMPDIFF(MICROSECOND, "}.append(from).append(", ").append(to).append(")");
        },
    .identity = "CONCAT_WS('/', @@hostname, @@port, @@server_id /*!80000 , @@server_uuid */, DATABASE())",
    .is_read_only = is_read_only,
    // On a small table the optimiser would scan, and an UPDATE would wait for the writers' open rows.
    .by_primary_key = " FORCE INDEX (PRIMARY)",
    .by_number = " FORCE INDEX (by_id)",
    .by_time = " FORCE INDEX (by_time)",
    .by_status = " FORCE INDEX (by_status)",
    // While somebody holds an old snapshot, the index keeps the entries of the rows marked since. With the condition
    // pushed down, InnoDB passes over all of those before it sees that a range has ended.
    .content_hint = "/*+ NO_ICP(m) */ ",
    .indexed_id = "id",
    // Comparing an ENUM with text goes through the collation, for each row.
    .has_status =
        [](std::string_view status) {
          return "status = " + std::to_string(std::ranges::find(status_names, status) - status_names.begin() + 1);
        },
    .pending_rows =
        [](const std::string& table, std::string_view shelved, std::span<const IdRange> ranges, std::size_t limit) {
          return table + " m FORCE INDEX (by_status) WHERE status = 'PENDING' AND shelved = " + std::string{shelved} +
                 " AND " + in_ranges("id", ranges) + " ORDER BY id LIMIT " + std::to_string(limit);
        },
    .delete_listed = delete_listed,
    .locks_duplicates = true,
    .await_writers = nullptr,
    .schema = schema,
    .describe = describe,
    .create = create,
    // In the binlog, an UPDATE of the state row looks like a renewal of the lease. An INSERT stands out.
    .wake =
        [](const TableName& table) {
          const std::string state = quote_name(table.state());
          return std::vector{"INSERT INTO " + state + " (id, schema_version) VALUES (2, 0)",
                             "DELETE FROM " + state + " WHERE id = 2"};
        },
    .settings = settings,
    .columns_of = foreign_columns,
    .as_text = foreign_as_text,
    .from_text = foreign_literal,
    .text_as_bytes = {"CAST(", " AS BINARY)"},
    .as_json = {"", ""},
    .with_checks = "/*M! SET STATEMENT check_constraint_checks = 1 FOR */ ",
};

}  // namespace outbox::detail::mysql
