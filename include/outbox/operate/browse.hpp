#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outbox/operate/context.hpp"
#include "outbox/operate/filter.hpp"
#include "outbox/operate/walk.hpp"
#include "outbox/sql/decode.hpp"

namespace outbox {

/// A row of the table. Only `show` fills in its payload and headers.
struct MessageRow : Delivery {
  MessageStatus status = MessageStatus::pending;
  std::string last_error;
  std::size_t size_bytes = 0;
  Timestamp created_at;
  std::optional<Timestamp> next_attempt_at;
  std::optional<Timestamp> published_at;
};

struct PageRequest {
  std::size_t limit = 50;  ///< From 1 to 1,000.
  std::optional<std::int64_t> from_id{};
};

/// Newest first.
struct MessagePage {
  std::vector<MessageRow> messages;
  /// The `from_id` of the next page, unless this one reached the end. A search ends after half a second, so a page may
  /// be short, or empty, and still have one.
  std::optional<std::int64_t> next_id;
};

struct BlockedKey {
  MessageRow head;         ///< The refused message.
  std::size_t behind = 0;  ///< The messages of its key that wait for it.
  bool at_least = false;   ///< Set if there were too many pending rows to count them all.
};

namespace detail {

inline MessageRow message_row(SqlRow fields) {
  const auto time = [&](std::size_t at) {
    return fields[at].empty() ? std::nullopt : std::optional{Timestamp{microseconds_in(fields[at])}};
  };
  Row row;
  decode_content(fields, row);
  return {std::move(row.delivery),
          parse_status(fields[10]),
          std::string{fields[11]},
          sql_number<std::uint32_t>(fields[9]),
          time(12).value_or(Timestamp{}),
          time(13),
          time(14)};
}

enum class Content { left_out, whole };

inline std::vector<MessageRow> rows_of(const Context& at, const std::vector<Walk::Match>& matches,
                                       const IdSet& delivered, Content content) {
  std::string ids;
  for (const Walk::Match& match : matches) add_to_list(ids, match.id);
  std::string sql = std::string{"SELECT id, message_id, aggregate_type, aggregate_id, event_type, destination, "} +
                    (content == Content::whole ? "headers, payload" : "'', ''") +
                    ", attempts, size_bytes, status, last_error";
  for (const char* column : {"created_at", "next_attempt_at", "published_at"}) {
    (sql += ", ") += at.sql.microseconds_between(at.sql.epoch, column);
  }
  std::vector<MessageRow> rows;
  if (ids.empty()) return rows;
  at.db.query(sql + " FROM " + at.messages().append(at.sql.by_primary_key) + " WHERE id IN (" + ids + ")",
              [&](SqlRow row) { rows.push_back(message_row(row)); });
  for (MessageRow& row : rows) {
    if (row.status == MessageStatus::pending && delivered.contains(row.id)) row.status = MessageStatus::published;
  }
  std::ranges::sort(rows, std::greater{}, &MessageRow::id);
  return rows;
}

inline std::vector<Walk::Match> take(Walk& walk, std::size_t limit, Time deadline = never) {
  require_option(limit >= 1 && limit <= 1000, "the limit must be from 1 to 1000");
  std::vector<Walk::Match> matches;
  do {
    for (const Walk::Match& match : walk.next(limit - matches.size())) matches.push_back(match);
  } while (!walk.done() && matches.size() < limit && std::chrono::steady_clock::now() < deadline);
  return matches;
}

inline MessagePage list(const Context& at, const Filter& filter, const PageRequest& request) {
  Walk walk{at, filter, Walk::Order::newest_first, {every_id.first, request.from_id.value_or(every_id.last)}};
  const auto matches = take(walk, request.limit, std::chrono::steady_clock::now() + std::chrono::milliseconds{500});
  return {rows_of(at, matches, walk.delivered(), Content::left_out),
          walk.done() ? std::nullopt : std::optional{walk.left().last}};
}

inline std::optional<MessageRow> show(const Context& at, const Filter& filter) {
  Walk walk{at, filter, Walk::Order::newest_first};
  std::vector<MessageRow> rows = rows_of(at, take(walk, 1), walk.delivered(), Content::whole);
  return rows.empty() ? std::nullopt : std::optional{std::move(rows.front())};
}

inline std::vector<BlockedKey> blocked(const Context& at, std::size_t limit) {
  constexpr std::size_t max_counted = 100'000;
  Walk walk{at, {.status = MessageStatus::pending, .refused = true}, Walk::Order::oldest_first};
  const IdSet& delivered = walk.delivered();
  std::vector<MessageRow> heads = rows_of(at, take(walk, limit), delivered, Content::left_out);
  std::map<std::pair<std::string, std::string>, std::size_t> sizes;
  for (const MessageRow& head : heads) {
    if (!head.aggregate_id.empty()) sizes[{head.aggregate_type, head.aggregate_id}] = 0;
  }
  bool cut_short = false;
  for (const bool shelved : {true, false}) {
    if (sizes.empty()) break;
    std::size_t seen = 0;
    at.db.query("SELECT aggregate_type, aggregate_id, id FROM " + at.unfinished("PENDING", shelved) + " AND " +
                    std::string{at.sql.indexed_id} +
                    " >= " + std::to_string(first_undelivered(at, shelved, delivered).value_or(every_id.last)) +
                    " ORDER BY " + std::string{at.sql.indexed_id} + " LIMIT " + std::to_string(max_counted),
                [&](SqlRow row) {
                  cut_short = ++seen == max_counted || cut_short;
                  if (delivered.contains(sql_number(row[2]))) return;
                  if (const auto key = sizes.find({std::string{row[0]}, std::string{row[1]}}); key != sizes.end())
                    ++key->second;
                });
  }
  std::vector<BlockedKey> keys;
  std::ranges::reverse(heads);
  for (MessageRow& head : heads) {
    const std::size_t size = sizes[{head.aggregate_type, head.aggregate_id}];
    const bool at_least = cut_short && !head.aggregate_id.empty();
    keys.push_back({std::move(head), std::max<std::size_t>(size, 1) - 1, at_least});
  }
  return keys;
}

}  // namespace detail
}  // namespace outbox
