#pragma once
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/syntax.hpp"
#include "outbox/sql/schema.hpp"

namespace outbox::detail::mysql {

/// Text columns are one character wider than the limit. Outside strict mode the server cuts a value to
/// fit, and the CHECK can then still see that it was too long.
inline constexpr std::array<Column, 8> content{{
    {"id", "bigint", "NOT NULL AUTO_INCREMENT"},
    {"message_id", "varchar(256)", "NOT NULL DEFAULT (UUID())"},
    {"aggregate_type", "varchar(256)", "NOT NULL"},
    {"aggregate_id", "varchar(256)", "NOT NULL DEFAULT ''"},
    {"event_type", "varchar(256)", "NULL"},
    {"destination", "varchar(256)", "NULL"},
    {"headers", "json", "NULL"},
    {"payload", "longblob", "NOT NULL"},
}};

inline constexpr std::array<Column, 7> progress{{
    {"status", "enum('PENDING','PUBLISHED','DEAD')", "COLLATE utf8mb4_general_ci NOT NULL DEFAULT 'PENDING'"},
    {"attempts", "int", "NOT NULL DEFAULT 0"},
    {"last_error", "text", "NULL"},
    {"next_attempt_at", "datetime(6)", "NULL"},
    {"created_at", "datetime(6)", "NOT NULL DEFAULT (UTC_TIMESTAMP(6))"},
    {"published_at", "datetime(6)", "NULL"},
    // For the index, so that polls skip rows that wait. Invisible, so that INSERT ... SELECT * still works.
    {"shelved", "tinyint(1)", "AS (next_attempt_at IS NOT NULL) STORED /*!80023 INVISIBLE */ /*M! INVISIBLE */"},
}};

/// It lets a read be bounded by bytes before it touches a payload.
inline constexpr std::array<Column, 1> size{{
    {"size_bytes", "int",
     "AS (LENGTH(payload) + COALESCE(LENGTH(headers), 0)) STORED /*!80023 INVISIBLE */ /*M! INVISIBLE */"},
}};

inline std::string check(const std::string& table, const std::string& name, const std::string& condition) {
  // RENAME TABLE renames a constraint whose name has this form. With the longest table name, one letter is all that
  // fits.
  return ",\n  CONSTRAINT " + quote_name(table + "_chk_" + name) + " CHECK (" + condition + ")";
}

/// The same for scheduled messages, so that none can fail to enter the outbox.
inline std::string content_checks(const std::string& table, const std::array<std::string, 3>& names) {
  // The writer's limit on headers is on their text, and JSON may spend six bytes on one.
  return check(table, names[0], "JSON_TYPE(headers) = 'OBJECT'") +
         check(table, names[1],
               "LENGTH(payload) <= " + std::to_string(max_payload_bytes) + " AND LENGTH(headers) <= 1048576") +
         check(table, names[2],
               "CHAR_LENGTH(message_id) BETWEEN 1 AND 255 AND CHAR_LENGTH(aggregate_type) <= 255\n"
               "    AND CHAR_LENGTH(aggregate_id) <= 255 AND CHAR_LENGTH(event_type) <= 255\n"
               "    AND CHAR_LENGTH(destination) <= 255");
}

/// `indexes` starts with the primary key.
inline Table table_of(std::string name, std::vector<Column> columns, std::vector<std::string> indexes,
                      const std::string& checks = "") {
  std::string sql = "CREATE TABLE IF NOT EXISTS " + quote_name(name) + " (\n" + column_lines(columns);
  for (const std::string& index : indexes) {
    sql += index.starts_with("PRIMARY") ? "  PRIMARY KEY " + index.substr(index.find('(')) : ",\n  KEY " + index;
  }
  // Each server runs only its own comment. Both collations compare bytes, trailing spaces included.
  sql += checks +
         "\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 /*!80017 COLLATE=utf8mb4_0900_bin */ /*M! "
         "COLLATE=utf8mb4_nopad_bin */";
  return {std::move(name), std::move(columns), std::move(indexes), {sql}};
}

inline Schema schema(const TableName& table) {
  const std::string& name = table.messages();
  return {
      // There is no index on message_id: with a UNIQUE one, a duplicate blocks every other writer.
      .messages = table_of(name, columns_of(content, progress, size),
                           {"PRIMARY (id)", "by_status (status, shelved, id, size_bytes)"},
                           check(name, "status", "status <> ''") + content_checks(name, {"headers", "size", "text"})),
      // With message_id as the primary key, cancelling a message locks its row and no gap.
      .scheduled = table_of(table.scheduled(),
                            columns_of(content, std::array{Column{"due_at", "datetime(6)", "NOT NULL"}}, size),
                            {"PRIMARY (message_id)", "by_id (id)", "by_time (due_at, id)"},
                            content_checks(table.scheduled(), {"h", "s", "t"})),
      .inbox = table_of(table.inbox(),
                        {{"consumer", "varchar(256)", "NOT NULL"},
                         {"message_id", "varchar(256)", "NOT NULL"},
                         {"received_at", "datetime(6)", "NOT NULL DEFAULT (UTC_TIMESTAMP(6))"}},
                        {"PRIMARY (consumer, message_id)", "by_time (received_at)"}),
      .receipts = table_of(table.receipts(),
                           {{"id", "bigint", "NOT NULL AUTO_INCREMENT"},
                            {"row_ids", "text", "NOT NULL"},
                            {"row_count", "int", "NOT NULL"},
                            {"last_id", "bigint", "NOT NULL"},
                            {"last_message_id", "varchar(256)", "NOT NULL"},
                            {"last_created_us", "bigint", "NOT NULL"},
                            {"created_at", "datetime(6)", "NOT NULL DEFAULT (UTC_TIMESTAMP(6))"}},
                           {"PRIMARY (id)"}),
      .state = table_of(table.state(),
                        {{"id", "int", "NOT NULL"},
                         {"schema_version", "int", "NOT NULL"},
                         {"lease_holder", "varchar(256)", "NULL"},
                         {"lease_expires_at", "datetime(6)", "NULL"},
                         {"paused", "int", "NOT NULL DEFAULT 0"},
                         {"commands", "bigint", "NOT NULL DEFAULT 0"},
                         {"report", "text", "NULL"},
                         {"reported_at", "datetime(6)", "NULL"}},
                        {"PRIMARY (id)"}),
      .state_row = "INSERT IGNORE INTO " + quote_name(table.state()) + " (id, schema_version) VALUES (1, " +
                   std::to_string(schema_version) + ")"};
}

}  // namespace outbox::detail::mysql
