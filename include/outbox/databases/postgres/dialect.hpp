#pragma once
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/databases/postgres/catalogue.hpp"
#include "outbox/databases/postgres/foreign.hpp"
#include "outbox/databases/postgres/schema.hpp"
#include "outbox/databases/postgres/settings.hpp"
#include "outbox/databases/postgres/syntax.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox::detail::postgres {

/// One descent of the index for each range. Ranges joined by OR would be read whole, or from the start.
inline std::string pending_rows(const std::string& table, std::string_view shelved, std::span<const IdRange> ranges,
                                std::size_t limit) {
  std::string list;
  for (const auto& [first, last] : ranges) {
    add_to_list(list, "(" + std::to_string(first) + "," + std::to_string(last) + ")");
  }
  return "(VALUES " + list + ") r(low, high), LATERAL (SELECT * FROM " + table +
         " WHERE status = 'PENDING' AND shelved = " + std::string{shelved} +
         " AND id + 0 BETWEEN low AND high ORDER BY id + 0 LIMIT " + std::to_string(limit) + ") m";
}

/// By the epoch, and clamped, because anybody may set a time to 'infinity'. `extract` would compute in numeric,
/// which is slow; a double is exact to the microsecond until the year 2100.
inline std::string microseconds_between(std::string_view from, std::string_view to) {
  const std::string difference =
      std::string{"date_part('epoch', "}.append(to).append(") - date_part('epoch', ").append(from).append(")");
  // LEAST and GREATEST pass over a NULL.
  return std::string{"CASE WHEN num_nulls("}.append(from).append(", ").append(to) +
         ") = 0 THEN GREATEST(-8e15, LEAST(8e15, 1e6 * (" + difference + ")))::bigint END";
}

inline void await_writers(SqlConnection& db, const std::string& table) {
  std::string writers;
  for (int round = 0; round < 100; ++round) {
    const std::string among = round == 0 ? "" : " AND virtualtransaction IN (" + std::exchange(writers, {}) + ")";
    db.query("SELECT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND relation = " + oid_of(table) +
                 " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())" + among,
             [&](SqlRow row) { add_to_list(writers, quote_text(row[0])); });
    if (writers.empty()) return;
    db.execute("SELECT pg_sleep(0.02)::text");
  }
  throw Error{ErrorKind::lock_timeout, "a transaction that has written to '" + table + "' is still open"};
}

inline constexpr Dialect dialect{
    .quote_name = quote_name,
    .quote_text = quote_text,
    // Unlike now() it is not the transaction's start, and unlike clock_timestamp() it can bound an index scan.
    .now = "statement_timestamp()",
    .epoch = "timestamptz 'epoch'",
    .plus_microseconds =
        [](std::string_view time, std::string_view count) {
          return std::string{time}.append(" + (").append(count).append(")::float8 * interval '1 microsecond'");
        },
    .microseconds_between = microseconds_between,
    .identity =
        "concat_ws('/', (pg_control_system()).system_identifier, inet_server_addr(), inet_server_port(), "
        "current_schema(), current_database())",
    .is_read_only = "current_setting('transaction_read_only')::boolean::integer",
    .by_primary_key = "",
    .by_number = "",
    .by_time = "",
    .by_status = "",
    .content_hint = "",
    .indexed_id = "id + 0",
    // Disguised, or a planner that takes the pending rows to be few would go through them all.
    .has_status = [](std::string_view status) { return std::string{"status || '' = '"}.append(status) + "'"; },
    .pending_rows = pending_rows,
    .delete_listed =
        [](const std::string& table, std::string_view /*hint*/, const std::string& column, const std::string& list) {
          return "DELETE FROM " + table + " WHERE " + column + " IN (" + list + ")";
        },
    .locks_duplicates = false,
    .await_writers = await_writers,
    .schema = schema,
    .describe = describe,
    .create = create,
    .wake = [](const TableName& table) { return std::vector{"NOTIFY " + quote_name(table.messages())}; },
    .settings = settings,
    .columns_of = foreign_columns,
    .as_text = foreign_as_text,
    .from_text = foreign_literal,
    .text_as_bytes = {"convert_to(", ", 'UTF8')"},
    .as_json = {"(", ")::jsonb"},
    .with_checks = "",
};

}  // namespace outbox::detail::postgres
