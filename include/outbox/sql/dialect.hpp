#pragma once
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "outbox/core/store.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/schema.hpp"

namespace outbox::detail {

/// Where databases differ in what the store has to say to them.
struct Dialect {
  std::string (*quote_name)(std::string_view name);
  std::string (*quote_text)(std::string_view text);
  /// The database's clock, in UTC.
  std::string_view now;
  std::string (*now_plus_microseconds)(std::string_view count);
  std::string (*microseconds_until)(std::string_view time);
  std::string_view identity;      ///< An expression that names the server and the database.
  std::string_view is_read_only;  ///< One that is 1 or 0.

  /// What follows a table's name to fix the plan, or nothing.
  std::string_view by_primary_key;
  std::string_view by_number;  ///< Of the scheduled messages.
  std::string_view by_time;    ///< Of the scheduled messages and of the inbox.
  /// A test of the status that leaves the choice of index to the ids.
  std::string_view is_pending;
  /// What follows FROM to give the `id` and `size_bytes` of at least the first `limit` pending rows in the ranges.
  std::string (*pending_rows)(const std::string& table, std::string_view shelved, std::span<const IdRange> ranges,
                              std::size_t limit);
  /// The start of a DELETE, with one of those hints.
  std::string (*delete_from)(const std::string& table, std::string_view hint);
  /// Whether an INSERT that meets a duplicate locks it.
  bool locks_duplicates;
  /// Returns once the transactions that have written to the table have ended. Null if an UPDATE waits for them anyway.
  void (*await_writers)(SqlConnection& db, const std::string& table);

  Schema (*schema)(const TableName& table);
  std::optional<FoundTable> (*describe)(SqlConnection& db, const Table& table);
  /// Runs DDL while no other migration of this outbox does. False if one was in the way, or has been ahead.
  bool (*create)(SqlConnection& db, const TableName& table, std::span<const std::string> statements);
};

}  // namespace outbox::detail
