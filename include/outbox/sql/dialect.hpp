#pragma once
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/finding.hpp"
#include "outbox/core/frame.hpp"
#include "outbox/core/ids.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/schema.hpp"

namespace outbox::detail {

/// A server setting for `doctor` to check.
struct Setting {
  std::string_view name;
  Finding::Severity severity;
  std::string_view is_bad;  ///< A condition.
  std::string_view advice;
};

struct ForeignColumn {
  enum class Kind { integer, bit, time, bytes, binary_uuid, large_object, other };
  std::string name;
  Kind kind;
  bool is_primary;
};

/// Where databases differ in what the store has to say to them.
struct Dialect {
  std::string (*quote_name)(std::string_view name);
  std::string (*quote_text)(std::string_view text);
  /// The database's clock, in UTC.
  std::string_view now;
  std::string_view epoch;
  std::string (*plus_microseconds)(std::string_view time, std::string_view count);
  std::string (*microseconds_between)(std::string_view from, std::string_view to);
  std::string_view identity;      ///< An expression that names the server and the database.
  std::string_view is_read_only;  ///< One that is 1 or 0.

  /// What follows a table's name to fix the plan, or nothing.
  std::string_view by_primary_key;
  std::string_view by_number;  ///< Of the scheduled messages.
  std::string_view by_time;    ///< Of the scheduled messages and of the inbox.
  std::string_view by_status;
  /// What follows SELECT where that reads the content of `pending_rows`.
  std::string_view content_hint;
  /// The id as the index of unfinished rows has it.
  std::string_view indexed_id;
  /// A test that leaves the choice of index to the ids.
  std::string (*has_status)(std::string_view status);
  /// What follows FROM to give, as `m`, at least the first `limit` pending rows in the ranges.
  std::string (*pending_rows)(const std::string& table, std::string_view shelved, std::span<const IdRange> ranges,
                              std::size_t limit);
  /// A DELETE that touches no row but those whose `column`, `id` or `message_id`, is in `list`, by the index that
  /// `hint` names. More conditions may follow, each after an AND.
  std::string (*delete_listed)(const std::string& table, std::string_view hint, const std::string& column,
                               const std::string& list);
  /// Whether an INSERT that meets a duplicate locks it.
  bool locks_duplicates;
  /// Returns once the transactions that have written to the table have ended. Null if an UPDATE waits for them anyway.
  void (*await_writers)(SqlConnection& db, const std::string& table);

  Schema (*schema)(const TableName& table);
  std::optional<FoundTable> (*describe)(SqlConnection& db, const Table& table);
  /// Runs DDL while no other migration of this outbox does. False if one was in the way, or has been ahead.
  bool (*create)(SqlConnection& db, const TableName& table, std::span<const std::string> statements);

  /// Statements that wake a relay that follows the log.
  std::vector<std::string> (*wake)(const TableName& table);
  std::span<const Setting> settings;

  /// For adopting a table of somebody else's. None if there is no such table.
  std::vector<ForeignColumn> (*columns_of)(SqlConnection& db, const std::string& table);
  std::string (*as_text)(const std::string& column, ForeignColumn::Kind kind);
  /// A literal that equals the value that `as_text` gave `text` for.
  std::string (*from_text)(const std::string& text, ForeignColumn::Kind kind);
  Frame text_as_bytes;
  Frame as_json;
  std::string_view with_checks;  ///< Before a statement, to have the constraints tested.

  [[nodiscard]] std::string now_plus_microseconds(std::string_view count) const {
    return plus_microseconds(now, count);
  }
  [[nodiscard]] std::string ago(std::chrono::microseconds age) const {
    return plus_microseconds(now, std::to_string(-age.count()));
  }
  [[nodiscard]] std::string microseconds_until(std::string_view time) const { return microseconds_between(now, time); }
};

}  // namespace outbox::detail
