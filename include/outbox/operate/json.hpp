#pragma once
#include <array>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "outbox/core/finding.hpp"
#include "outbox/operate/adopt.hpp"
#include "outbox/operate/browse.hpp"
#include "outbox/operate/change.hpp"
#include "outbox/operate/status.hpp"

/// Every result of `Operations` converts to a `nlohmann::json`, as `outboxctl --json` prints it. Durations are in
/// seconds, times are ISO 8601 in UTC, and what is not known is null.
namespace outbox {
namespace detail {
inline nlohmann::json json_of(const std::optional<Seconds>& duration) {
  return duration ? nlohmann::json(duration->count()) : nullptr;
}
inline nlohmann::json json_of(const std::optional<Timestamp>& time) {
  return time ? nlohmann::json(iso_time(*time)) : nullptr;
}

inline std::string_view name_of(OutboxStatus::Deliverer deliverer) {
  return std::array{"none", "relay", "debezium"}.at(static_cast<std::size_t>(deliverer));
}

/// A payload that is not UTF-8 goes as hex.
inline nlohmann::json with_content(const MessageRow& row, std::size_t max_bytes = SIZE_MAX);

/// In ASCII, so that nothing in it can steer a terminal.
inline std::string text_of(const nlohmann::json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}
}  // namespace detail

inline void to_json(nlohmann::json& json, const RouteState& route) {
  json = {{"name", route.name},
          {"unavailable_for", detail::json_of(route.unavailable_for)},
          {"error", route.error},
          {"is_endpoint", route.is_endpoint}};
}

inline void to_json(nlohmann::json& json, const OutboxStatus& status) {
  json = {{"healthy", status.healthy()},
          {"problems", status.problems},
          {"pending", status.pending},
          {"dead", status.dead},
          {"scheduled", status.scheduled},
          {"blocked_keys", status.blocked_keys},
          {"oldest_pending_age", detail::json_of(status.oldest_pending_age)},
          {"paused", status.paused},
          {"deliverer", detail::name_of(status.deliverer)},
          {"lease_holder", status.lease_holder},
          {"messages_per_second", status.messages_per_second},
          {"latency", nullptr},
          {"routes", status.routes}};
  if (const auto& latency = status.latency) {
    json["latency"] = {
        {"p50", latency->p50.count()}, {"p99", latency->p99.count()}, {"measured_ago", latency->measured_ago.count()}};
  }
}

inline void to_json(nlohmann::json& json, const MessageRow& row) {
  // As text, since JavaScript would round a large id to another row's.
  json = {{"id", std::to_string(row.id)},
          {"message_id", row.message_id},
          {"aggregate_type", row.aggregate_type},
          {"aggregate_id", std::string_view{row.aggregate_id}},
          {"event_type", row.event_type},
          {"destination", row.destination},
          {"status", detail::name_of(row.status)},
          {"attempts", row.attempts},
          {"last_error", row.last_error},
          {"size_bytes", row.size_bytes},
          {"created_at", detail::iso_time(row.created_at)},
          {"next_attempt_at", detail::json_of(row.next_attempt_at)},
          {"published_at", detail::json_of(row.published_at)}};
}

inline void to_json(nlohmann::json& json, const MessagePage& page) {
  json = {{"messages", page.messages},
          {"next_id", page.next_id ? nlohmann::json(std::to_string(*page.next_id)) : nullptr}};
}

inline void to_json(nlohmann::json& json, const BlockedKey& key) {
  json = {{"head", key.head}, {"behind", key.behind}, {"at_least", key.at_least}};
}

inline void to_json(nlohmann::json& json, const Extent& extent) {
  json = {{"matched", extent.matched}, {"changed", extent.changed}};
  if (extent.matched == 0) return;
  json.update({{"first_id", std::to_string(extent.first_id)},
               {"last_id", std::to_string(extent.last_id)},
               {"oldest", detail::iso_time(extent.oldest)},
               {"newest", detail::iso_time(extent.newest)}});
}

inline void to_json(nlohmann::json& json, const Adoption& adoption) {
  json = {{"columns", adoption.columns}, {"pending", adoption.pending}, {"adopted", adoption.adopted}};
}

inline void to_json(nlohmann::json& json, const Finding& finding) {
  json = {{"severity", finding.severity == Finding::Severity::problem ? "problem" : "note"},
          {"code", finding.code},
          {"text", finding.text}};
}

inline nlohmann::json detail::with_content(const MessageRow& row, std::size_t max_bytes) {
  nlohmann::json json = row;
  json["headers"] = row.headers;
  json["payload_cut"] = row.payload.size() > max_bytes;
  const std::string_view front = std::string_view{row.payload}.substr(0, max_bytes);
  std::string hex;
  if (utf8_length(row.payload)) {
    json["payload"] = front;
  } else {
    append_hex(hex, front);
    json["payload_hex"] = hex;
  }
  return json;
}

}  // namespace outbox
