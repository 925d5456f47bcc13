#pragma once
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "outbox/databases/mysql/catalogue.hpp"
#include "outbox/databases/mysql/connection.hpp"
#include "outbox/databases/mysql/schema.hpp"
#include "outbox/databases/mysql/syntax.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox::detail::mysql {

inline constexpr Dialect dialect{
    .quote_name = quote_name,
    .quote_text = quote_text,
    .now = "UTC_TIMESTAMP(6)",
    .now_plus_microseconds = [](std::string_view count) { return framed(mysql_syntax.after_now, count); },
    .microseconds_until =
        [](std::string_view time) { return "TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(6), " + std::string{time} + ")"; },
    .identity = "CONCAT_WS('/', @@hostname, @@port, @@server_id /*!80000 , @@server_uuid */, DATABASE())",
    .is_read_only = is_read_only,
    // On a small table the optimiser would scan, and an UPDATE would wait for the writers' open rows.
    .by_primary_key = " FORCE INDEX (PRIMARY)",
    .by_number = " FORCE INDEX (by_id)",
    .by_time = " FORCE INDEX (by_time)",
    .is_pending = "status = 'PENDING'",
    .pending_rows =
        [](const std::string& table, std::string_view shelved, std::span<const IdRange> ranges, std::size_t limit) {
          return table + " FORCE INDEX (by_status) WHERE status = 'PENDING' AND shelved = " + std::string{shelved} +
                 " AND " + in_ranges("id", ranges) + " ORDER BY id LIMIT " + std::to_string(limit);
        },
    // Only the form for several tables takes a hint.
    .delete_from = [](const std::string& table,
                      std::string_view hint) { return "DELETE t FROM " + table + " t" + std::string{hint}; },
    .locks_duplicates = true,
    .await_writers = nullptr,
    .schema = schema,
    .describe = describe,
    .create = create,
};

}  // namespace outbox::detail::mysql
