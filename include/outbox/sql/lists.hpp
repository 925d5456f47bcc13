#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/store_backend.hpp"

namespace outbox::detail {

inline void add_to_list(std::string& list, std::string_view item) { (list += list.empty() ? "" : ",") += item; }
inline void add_to_list(std::string& list, RowId id) { add_to_list(list, std::to_string(id)); }

inline std::string list_of(std::span<const RowId> ids) {
  std::string list;
  for (const RowId id : ids) add_to_list(list, id);
  return list;
}

/// The server tests each row against each BETWEEN in turn but searches an IN list, so only long ranges are kept.
inline std::string in_ranges(const std::string& column, std::span<const IdRange> ranges) {
  const std::uint64_t longest_listed = ranges.size() > ScanRequest::max_ranges ? 100 : 1;
  std::string list;
  std::string sql;
  for (const auto& [first, last] : ranges) {
    if (static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first) >= longest_listed) {
      sql += " OR " + column + " BETWEEN " + std::to_string(first) + " AND " + std::to_string(last);
      continue;
    }
    for (RowId i = 0; i <= last - first; ++i) add_to_list(list, first + i);
  }
  return "(" + (list.empty() ? sql.substr(4) : column + " IN (" + list + ")" + sql) + ")";
}

}  // namespace outbox::detail
