#pragma once
// Binlog events, as far as the filter reads them, and a way to feed it any bytes.
#include <cstddef>
#include <outbox/databases/mysql/binlog_filter.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace support::binlog {

using outbox::detail::mysql::BinlogFilter;

inline std::string event(int type, const std::string& body) {
  return std::string(4, '\0') + static_cast<char>(type) + std::string(14, '\0') + body + "CRC!";
}
inline std::string counted(const std::string& name) { return static_cast<char>(name.size()) + name + '\0'; }

inline std::string format() { return event(15, std::string(80, '\0') + '\1'); }
inline std::string table_map(char id, const std::string& database, const std::string& table) {
  return event(19, id + std::string(7, '\0') + counted(database) + counted(table) + "columns");
}
inline std::string write_rows(char id) { return event(30, id + std::string(7, '\0') + "rows"); }
inline std::string query(const std::string& sql, const std::string& database = "shop") {
  const std::string lengths{static_cast<char>(database.size()), 0, 0, 3, 0};
  return event(2, std::string(8, '\0') + lengths + "var" + database + '\0' + sql);
}
inline std::string commit() { return event(16, "12345678"); }

/// Takes `bytes` as events, with this between them.
inline constexpr std::string_view separator = "<>";

/// Whatever they were, the filter must then still see an insert.
inline bool survives(std::string_view bytes) {
  BinlogFilter filter{"shop", outbox::detail::TableName{"outbox"}};
  while (!bytes.empty()) {
    const std::string_view next = outbox::detail::take_until(bytes, separator);
    // Alone on the heap, where a sanitizer sees a read past its end.
    const std::vector<char> copy(next.begin(), next.end());
    filter.wakes({copy.data(), copy.size()});
  }
  for (const std::string& step : {format(), table_map('\7', "shop", "outbox"), write_rows('\7')}) filter.wakes(step);
  return filter.wakes(commit()) && !filter.wakes(commit());
}

}  // namespace support::binlog
