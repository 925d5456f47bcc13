#pragma once
#include <string>
#include <string_view>

#include "outbox/core/table_name.hpp"
#include "outbox/sql/connection.hpp"

namespace outbox::detail {

/// Where databases differ in the few statements that the relay needs.
struct Dialect {
  std::string (*quote_name)(std::string_view name);
  std::string (*quote_text)(std::string_view text);
  /// The database's clock, in UTC.
  std::string_view now;
  std::string (*now_plus_microseconds)(std::string_view count);
  std::string (*microseconds_until)(std::string_view time);
  /// What follows a table's name to fix the plan, or nothing.
  std::string_view by_id;
  std::string_view by_status;
  std::string_view identity;  ///< An expression that names the server and the database.
  void (*verify)(SqlConnection& connection, const TableName& table);
};

}  // namespace outbox::detail
