#pragma once
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/number.hpp"
#include "outbox/core/text.hpp"
#include "outbox/operate/words.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox {

enum class MessageStatus { pending, published, dead };

/// Chooses rows. All that is set must hold, and text must match exactly.
struct Filter {
  std::vector<std::int64_t> ids{};  ///< Up to 1,000.
  std::optional<MessageStatus> status{};
  std::optional<std::string> message_id{};
  std::optional<std::string> aggregate_type{};
  std::optional<std::string> aggregate_id{};
  std::optional<std::string> event_type{};
  std::optional<std::string> destination{};
  std::optional<Timestamp> since{};  ///< Created then or later.
  std::optional<Timestamp> until{};  ///< Created before then.
  /// Published, or if it is not then created, at least this long ago.
  std::optional<std::chrono::milliseconds> older_than{};
  bool refused = false;  ///< At least once.

  bool operator==(const Filter&) const = default;
};

namespace detail {

inline std::string name_of(MessageStatus status) {
  return std::string{status_names.at(static_cast<std::size_t>(status))};
}

inline MessageStatus parse_status(std::string_view text) {
  using enum MessageStatus;
  for (const MessageStatus status : {pending, published, dead}) {
    if (lower_case(trimmed(text)) == lower_case(name_of(status))) return status;
  }
  throw Error{ErrorKind::invalid_option, "'" + printable(text, 40) + "' is not a status: pending, published or dead"};
}

/// Sets a field by the name that the tool and the page give it. False if there is none such.
inline bool set_field(Filter& filter, std::string_view name, const std::string& value) {
  for (const auto& [known, field] :
       {std::pair{"message-id", &filter.message_id}, std::pair{"type", &filter.aggregate_type},
        std::pair{"key", &filter.aggregate_id}, std::pair{"event", &filter.event_type},
        std::pair{"destination", &filter.destination}}) {
    if (name != known) continue;
    *field = value;
    return true;
  }
  if (name == "id") {
    const auto id = parse_number<std::int64_t>(trimmed(value));
    require_option(id.has_value(), "'" + printable(value, 40) + "' is not a row's id, which is a whole number");
    filter.ids.push_back(id.value_or(0));
  } else if (name == "status") {
    filter.status = parse_status(value);
  } else if (name == "since" || name == "until") {
    (name == "since" ? filter.since : filter.until) = parse_time(value);
  } else if (name == "older-than") {
    filter.older_than = parse_duration(value);
  } else {
    return false;
  }
  return true;
}

/// Conditions that each start with AND. They leave the choice of index to what comes before them.
inline std::string conditions_of(const Filter& filter, const Dialect& sql) {
  std::string where;
  const auto equals = [&](std::string_view column, const std::optional<std::string>& text) {
    if (!text) return;
    require_option(utf8_length(*text).value_or(SIZE_MAX) <= 2 * max_field_characters && !text->contains('\0'),
                   "a filter's text must be UTF-8, and no longer than a field can be");
    where.append(" AND ").append(column).append(" = ").append(sql.quote_text(*text));
  };
  equals("message_id", filter.message_id);
  equals("aggregate_type", filter.aggregate_type);
  equals("aggregate_id", filter.aggregate_id);
  equals("COALESCE(event_type, '')", filter.event_type);
  equals(std::string{"COALESCE(NULLIF(destination, ''), CONCAT('"} + destination_prefix + "', aggregate_type))",
         filter.destination);
  const auto at = [&](Timestamp time) {
    return sql.plus_microseconds(sql.epoch, std::to_string(time.time_since_epoch().count()));
  };
  if (filter.since) where += " AND created_at >= " + at(*filter.since);
  if (filter.until) where += " AND created_at < " + at(*filter.until);
  if (filter.older_than) {
    require_option(filter.older_than->count() >= 0 && *filter.older_than <= std::chrono::years{100},
                   "older_than must be from 0 to 100 years");
    where += " AND COALESCE(published_at, created_at) <= " + sql.ago(*filter.older_than);
  }
  if (filter.refused) where += " AND attempts > 0";
  if (filter.status) where += " AND " + sql.has_status(name_of(*filter.status));
  require_option(filter.ids.size() <= 1000, "a filter takes at most 1000 ids");
  return filter.ids.empty() ? where : where + " AND id IN (" + list_of(filter.ids) + ")";
}

}  // namespace detail
}  // namespace outbox
