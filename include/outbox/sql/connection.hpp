#pragma once
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "outbox/core/error.hpp"
#include "outbox/core/number.hpp"
#include "outbox/core/text.hpp"

namespace outbox::detail {

/// The fields of one result row as text, NULL as empty. They last until the callback returns.
using SqlRow = std::span<const std::string_view>;

/// A connection of our own. Each call commits by itself, reads only what is committed, and throws `Error`.
class SqlConnection {
 public:
  virtual ~SqlConnection() = default;

  /// Returns how many rows changed.
  virtual std::uint64_t execute(std::string_view sql) = 0;
  /// On the primary, even through a proxy that sends reads to replicas.
  virtual void query(std::string_view sql, const std::function<void(SqlRow)>& on_row) = 0;
  /// In one round trip, but such a proxy may send it to a replica.
  virtual void query_anywhere(std::string_view sql, const std::function<void(SqlRow)>& on_row) = 0;
  /// The same for very many rows, which it does not hold all at once.
  virtual void stream(std::string_view sql, const std::function<void(SqlRow)>& on_row) { query_anywhere(sql, on_row); }
  /// All or none. The server gets them together with their COMMIT, so that we cannot freeze while holding a lock.
  /// `on_row`, if set, is for a single SELECT.
  virtual void transact(std::span<const std::string> statements, const std::function<void(SqlRow)>& on_row) = 0;
};

template <class Number = std::int64_t>
Number sql_number(std::string_view field) {
  if (const auto number = parse_number<Number>(field)) return *number;
  throw Error{ErrorKind::database, "the database gave '" + printable(field, 40) + "' where a number belongs"};
}

inline std::chrono::microseconds microseconds_in(std::string_view field) {
  return std::chrono::microseconds{sql_number(field)};
}

/// For a field that may be NULL.
inline std::optional<std::chrono::microseconds> any_microseconds_in(std::string_view field) {
  return field.empty() ? std::nullopt : std::optional{microseconds_in(field)};
}

}  // namespace outbox::detail
