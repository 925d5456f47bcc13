#pragma once
// How receipts are stored.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/ids.hpp"
#include "outbox/core/number.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/anchor.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox::detail {

/// Such as "1..1500,1502,1504..2002".
inline std::string receipt_text(std::vector<RowId> ids) {
  std::ranges::sort(ids);
  std::string text;
  for (const auto& [first, last] : runs_of(ids)) {
    add_to_list(text, first);
    if (last != first) (text += "..") += std::to_string(last);
  }
  return text;
}

/// Text that no relay wrote gives no ids, so its rows are sent again.
inline Receipt parse_receipt(std::string_view text) {
  Receipt ranges;
  for (std::uint64_t room = max_receipt_rows; !text.empty();) {
    const std::string_view item = take_until(text, ",");
    const std::size_t dots = item.find("..");
    const auto first = parse_number<RowId>(item.substr(0, dots));
    const auto last = dots == std::string_view::npos ? first : parse_number<RowId>(item.substr(dots + 2));
    if (!first || !last || *last < *first || (!ranges.empty() && *first <= ranges.back().last)) return {};
    const std::uint64_t more = static_cast<std::uint64_t>(*last) - static_cast<std::uint64_t>(*first);
    if (more >= room) return {};
    room -= more + 1;
    ranges.push_back({*first, *last});
  }
  return ranges;
}

/// A column of the receipt `r`, or NULL if that is void.
inline std::string unless_void(const std::string& column, const Dialect& sql, const TableName& table) {
  return "(SELECT r." + column + " FROM " + sql.quote_name(table.messages()) + " a" + std::string{sql.by_primary_key} +
         " WHERE " + is_anchor("r.last_id", "r.last_message_id", "r.last_created_us", sql) + " AND NOT a." +
         sql.has_status("PUBLISHED") + ")";
}

}  // namespace outbox::detail
