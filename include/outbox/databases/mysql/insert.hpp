#pragma once
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/client.hpp"

namespace outbox::detail::mysql {

struct Insert {
  std::string sql;
  /// If set, `sql` has one placeholder, for this.
  const Payload* bound_payload = nullptr;
};

/// Past this size, hex costs more than the round trip of a prepared statement.
inline constexpr std::size_t max_inline_payload_bytes = std::size_t{64} << 10U;
inline constexpr std::size_t max_statement_bytes = std::size_t{1} << 20U;

inline std::string values_of(const Message& message, std::string_view id, bool bind_payload) {
  std::string sql = "(";
  sql.reserve(512 + (bind_payload ? 0 : 2 * message.payload.size()));
  append_text(sql, id);
  append_text(sql += ',', message.aggregate_type);
  append_text(sql += ',', message.aggregate_id);
  for (const std::string* optional : {&message.event_type, &message.destination}) {
    if (optional->empty()) {
      sql += ",NULL";
    } else {
      append_text(sql += ',', *optional);
    }
  }
  const char* separator = ",JSON_OBJECT(";
  for (const auto& [name, value] : message.headers) {
    append_text(sql += separator, name);
    append_text(sql += ',', value);
    separator = ",";
  }
  sql += message.headers.empty() ? ",NULL," : "),";
  if (bind_payload) {
    sql += '?';
  } else {
    append_bytes(sql, message.payload);
  }
  sql += ')';
  return sql;
}

/// As few statements as keep the messages in order and stay under `packet_bytes`. A message that cannot
/// is still given its statement, for the caller to find too large.
inline std::vector<Insert> plan_inserts(const TableName& table, std::span<const Message> messages,
                                        std::span<const std::string> ids, std::size_t packet_bytes) {
  const std::string head = "INSERT INTO " + quote_name(table.messages()) +
                           "(message_id,aggregate_type,aggregate_id,event_type,destination,headers,payload)VALUES";
  const std::size_t limit = packet_bytes < max_statement_bytes ? packet_bytes : max_statement_bytes;
  std::vector<Insert> inserts;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const Message& message = messages[i];
    const bool bind = message.payload.size() > max_inline_payload_bytes || message.payload.size() > limit / 4;
    const std::string values = values_of(message, ids[i], bind);
    if (bind || inserts.empty() || inserts.back().bound_payload != nullptr ||
        inserts.back().sql.size() + values.size() >= limit) {
      inserts.push_back({head + values, bind ? &message.payload : nullptr});
    } else {
      (inserts.back().sql += ',') += values;
    }
  }
  return inserts;
}

}  // namespace outbox::detail::mysql
