#pragma once
#include <string>

#include "outbox/core/row.hpp"
#include "outbox/sql/dialect.hpp"

namespace outbox::detail {

/// `Anchor::created_at` of the table with that alias. MySQL makes NULL of a date of zeros.
inline std::string created_at_of(const std::string& alias, const Dialect& sql) {
  return "COALESCE(" + sql.microseconds_between(sql.epoch, alias + ".created_at") + ", 0)";
}

/// For a table that is called `a`, and three expressions.
inline std::string is_anchor(const std::string& id, const std::string& message_id, const std::string& created_at,
                             const Dialect& sql) {
  return "a.id = " + id + " AND a.message_id = " + message_id + " AND " + created_at_of("a", sql) + " = " + created_at;
}

inline std::string is_anchor(const Anchor& anchor, const Dialect& sql) {
  return is_anchor(std::to_string(anchor.id), sql.quote_text(anchor.message_id),
                   std::to_string(anchor.created_at.count()), sql);
}

}  // namespace outbox::detail
