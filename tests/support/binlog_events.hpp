#pragma once
// Binlog events, as far as the filter reads them.
#include <cstddef>
#include <outbox/databases/mysql/binlog_filter.hpp>
#include <string>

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

}  // namespace support::binlog
