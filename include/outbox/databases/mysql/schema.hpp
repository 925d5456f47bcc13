#pragma once
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/client.hpp"

namespace outbox::detail::mysql {

inline constexpr int schema_version = 1;

struct Column {
  std::string_view name;
  std::string_view type;  ///< As the catalogue spells it.
  std::string_view rest;
};

/// Text columns are one character wider than the limit. Outside strict mode the server cuts a value to
/// fit, and the CHECK can then still see that it was too long.
inline constexpr std::array<Column, 16> message_columns{{
    {"id", "bigint", "NOT NULL AUTO_INCREMENT"},
    {"message_id", "varchar(256)", "NOT NULL DEFAULT (UUID())"},
    {"aggregate_type", "varchar(256)", "NOT NULL"},
    {"aggregate_id", "varchar(256)", "NOT NULL DEFAULT ''"},
    {"event_type", "varchar(256)", "NULL"},
    {"destination", "varchar(256)", "NULL"},
    {"headers", "json", "NULL"},
    {"payload", "longblob", "NOT NULL"},
    {"status", "enum('PENDING','PUBLISHED','DEAD')", "COLLATE utf8mb4_general_ci NOT NULL DEFAULT 'PENDING'"},
    {"attempts", "int", "NOT NULL DEFAULT 0"},
    {"last_error", "text", "NULL"},
    {"next_attempt_at", "datetime(6)", "NULL"},
    {"created_at", "datetime(6)", "NOT NULL DEFAULT (UTC_TIMESTAMP(6))"},
    {"published_at", "datetime(6)", "NULL"},
    // These two are for the index: polls skip rows that wait, and a read is bounded by bytes before it touches
    // a payload. They are invisible, so that INSERT ... SELECT * still works.
    {"shelved", "tinyint(1)", "AS (next_attempt_at IS NOT NULL) STORED /*!80023 INVISIBLE */ /*M! INVISIBLE */"},
    {"size_bytes", "int",
     "AS (LENGTH(payload) + COALESCE(LENGTH(headers), 0)) STORED /*!80023 INVISIBLE */ /*M! INVISIBLE */"},
}};

inline constexpr std::array<Column, 4> state_columns{{
    {"id", "int", "NOT NULL"},
    {"schema_version", "int", "NOT NULL"},
    {"lease_holder", "varchar(256)", "NULL"},
    {"lease_expires_at", "datetime(6)", "NULL"},
}};

inline std::string create_table(const std::string& name, std::span<const Column> columns, const std::string& keys) {
  std::string sql = "CREATE TABLE IF NOT EXISTS " + quote_name(name) + " (\n";
  for (const auto& [column, type, rest] : columns) {
    sql.append("  ").append(column).append(" ").append(type).append(" ").append(rest).append(",\n");
  }
  // Each server runs only its own comment. Both collations compare bytes, trailing spaces included.
  return sql + "  PRIMARY KEY (id)" + keys +
         "\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 /*!80017 COLLATE=utf8mb4_0900_bin */ /*M! "
         "COLLATE=utf8mb4_nopad_bin */";
}

/// Each may be repeated, so a migration that was cut short can simply run again.
inline std::vector<std::string> schema_statements(const TableName& table) {
  // There is no index on message_id: with a UNIQUE one, a duplicate blocks every other writer.
  std::string keys = ",\n  KEY by_status (status, shelved, id, size_bytes)";
  const auto check = [&](const std::string& name, const std::string& condition) {
    // RENAME TABLE renames a constraint whose name has this form.
    keys += ",\n  CONSTRAINT " + quote_name(table.messages() + "_chk_" + name) + " CHECK (" + condition + ")";
  };
  check("status", "status <> ''");
  check("headers", "JSON_TYPE(headers) = 'OBJECT'");
  // The writer's limit on headers is on their text, and JSON may spend six bytes on one.
  check("size", "LENGTH(payload) <= " + std::to_string(max_payload_bytes) + " AND LENGTH(headers) <= 1048576");
  check("text",
        "CHAR_LENGTH(message_id) BETWEEN 1 AND 255 AND CHAR_LENGTH(aggregate_type) <= 255\n"
        "    AND CHAR_LENGTH(aggregate_id) <= 255 AND CHAR_LENGTH(event_type) <= 255 AND CHAR_LENGTH(destination) <= "
        "255");
  return {create_table(table.messages(), message_columns, keys), create_table(table.state(), state_columns, ""),
          "INSERT IGNORE INTO " + quote_name(table.state()) + " (id, schema_version) VALUES (1, " +
              std::to_string(schema_version) + ")"};
}

}  // namespace outbox::detail::mysql
