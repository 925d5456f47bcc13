#pragma once
#include <cstdint>

#include "outbox/core/row.hpp"
#include "outbox/core/stored_row.hpp"
#include "outbox/sql/connection.hpp"

namespace outbox::detail {

/// From the first nine fields: `id`, the `content_columns` and `attempts`. `row` may have held another.
inline void decode_content(SqlRow fields, Row& row) {
  Delivery& message = row.delivery;
  message.id = sql_number(fields[0]);
  message.message_id = fields[1];
  message.aggregate_type = fields[2];
  message.aggregate_id.assign(fields[3]);
  message.event_type = fields[4];
  message.destination = fields[5];
  message.headers_json = fields[6];
  message.payload.assign(fields[7]);
  message.attempts = sql_number<int>(fields[8]);
  row.bytes = static_cast<std::uint32_t>(fields[6].size() + fields[7].size());
  complete(row);
}

}  // namespace outbox::detail
