#pragma once
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "outbox/core/table_name.hpp"
#include "outbox/core/text.hpp"

namespace outbox::detail::mysql {

/// Picks out of a binlog the commits that may have written or scheduled a message, or hold an operator's command. A
/// wrong answer costs a needless read or a delay, never a message, so it looks only at event types, table names and the
/// text of statements.
class BinlogFilter {
 public:
  BinlogFilter(std::string_view database, const TableName& table)
      : database_{lower_case(database)},
        tables_{lower_case(table.messages()), lower_case(table.scheduled()), lower_case(table.state())} {}

  /// Takes any bytes as the next event, and says whether to read the table.
  bool wakes(std::string_view event) {
    if (event.size() < header_bytes) return false;
    const auto type = static_cast<Type>(event[type_offset]);
    // Its checksum algorithm comes last, before a checksum that is there either way.
    if (type == Type::format_description) checksum_bytes_ = event[event.size() - 5] == 0 ? 0 : 4;
    take(event, header_bytes);
    const std::string_view body = event.substr(0, event.size() - std::min(event.size(), checksum_bytes_));
    switch (type) {
      case Type::gtid:
      case Type::anonymous_gtid:
      case Type::tagged_gtid:
      case Type::mariadb_gtid:
        // One begins each transaction. The one before may have had no commit, as DDL has none.
        inserted_ = false;
        return false;
      case Type::table_map:
        map_table(body);
        return false;
      case Type::write_rows_v1:
      case Type::write_rows:
      case Type::mariadb_compressed_write_rows_v1:
      case Type::mariadb_compressed_write_rows:
        inserted_ =
            inserted_ || std::ranges::contains(table_ids_, std::optional<std::string>{body.substr(0, table_id_bytes)});
        return false;
      case Type::query:
        return statement_wakes(statement_in(body));
      case Type::load_query:
      case Type::mariadb_compressed_query:
        inserted_ = true;
        return false;
      case Type::commit:
      case Type::xa_prepare:  // Also the end of XA COMMIT ... ONE PHASE.
        return end_transaction();
      case Type::compressed_transaction:
        return true;
      default:
        return false;
    }
  }

 private:
  enum class Type : std::uint8_t {
    query = 2,
    format_description = 15,
    commit = 16,
    load_query = 18,
    table_map = 19,
    write_rows_v1 = 23,
    write_rows = 30,
    gtid = 33,
    anonymous_gtid = 34,
    xa_prepare = 38,
    compressed_transaction = 40,
    tagged_gtid = 42,
    mariadb_gtid = 162,
    mariadb_compressed_query = 165,
    mariadb_compressed_write_rows_v1 = 166,
    mariadb_compressed_write_rows = 169,
  };
  static constexpr std::size_t header_bytes = 19;
  static constexpr std::size_t type_offset = 4;
  static constexpr std::size_t table_id_bytes = 6;

  /// Removes and returns up to `count` bytes.
  static std::string_view take(std::string_view& bytes, std::size_t count) {
    const std::string_view front = bytes.substr(0, count);
    bytes.remove_prefix(front.size());
    return front;
  }

  static std::size_t take_byte(std::string_view& bytes) {
    return bytes.empty() ? 0 : static_cast<unsigned char>(take(bytes, 1).front());
  }

  /// Names are compared without case, as some servers are set to do.
  void map_table(std::string_view body) {
    const std::string_view id = take(body, table_id_bytes);
    take(body, 2);  // Flags.
    const std::string_view database = take(body, take_byte(body));
    take(body, 1);
    const std::string_view table = take(body, take_byte(body));
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (table.size() == tables_[i].size() && lower_case(table) == tables_[i] && lower_case(database) == database_) {
        table_ids_[i] = id;
      } else if (table_ids_[i] == id) {
        table_ids_[i].reset();
      }
    }
  }

  struct Statement {
    std::string_view default_database;
    std::string_view sql;
  };

  static Statement statement_in(std::string_view body) {
    take(body, 8);  // The thread and the duration.
    const std::size_t database_bytes = take_byte(body);
    take(body, 2);  // An error code.
    std::size_t variable_bytes = take_byte(body);
    variable_bytes += 256 * take_byte(body);
    take(body, variable_bytes);
    const std::string_view database = take(body, database_bytes);
    take(body, 1);
    return {database, body};
  }

  bool statement_wakes(const Statement& statement) {
    const std::string_view sql = statement.sql;
    if (sql == "COMMIT") return end_transaction();
    // An XA transaction's rows are logged when it is prepared, and its commit comes later with only its name. One
    // that was prepared before we looked may be ours.
    if (sql.starts_with("XA COMMIT ")) return others_xa_.erase(xa_name(sql.substr(10))) == 0;
    if (sql.starts_with("XA END ")) {
      if (others_xa_.size() >= 1000) others_xa_.clear();
      others_xa_.erase(xa_name(sql.substr(7)));
      if (!inserted_) others_xa_.insert(xa_name(sql.substr(7)));
    }
    // A log of statements has no table maps. Marks and retention add nothing.
    inserted_ =
        inserted_ || (!sql.starts_with("UPDATE ") && !sql.starts_with("DELETE ") &&
                      std::ranges::any_of(tables_, [&](const std::string& table) { return names(sql, table); }) &&
                      (lower_case(statement.default_database) == database_ || names(sql, database_)));
    return false;
  }

  static std::string xa_name(std::string_view text) { return std::string{text.substr(0, 300)}; }

  /// Looks only at the start, where an INSERT names its table, since its values may be large.
  static bool names(std::string_view sql, const std::string& name) {
    const std::string text = ' ' + lower_case(sql.substr(0, 4096)) + ' ';
    const auto in_a_name = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
    for (std::size_t at = text.find(name, 1); at != std::string::npos; at = text.find(name, at + 1)) {
      if (!in_a_name(text[at - 1]) && !in_a_name(text[at + name.size()])) return true;
    }
    return false;
  }

  bool end_transaction() { return std::exchange(inserted_, false); }

  std::string database_;
  std::array<std::string, 3> tables_;
  std::size_t checksum_bytes_ = 0;
  std::array<std::optional<std::string>, 3> table_ids_;
  bool inserted_ = false;
  std::unordered_set<std::string> others_xa_;
};

}  // namespace outbox::detail::mysql
