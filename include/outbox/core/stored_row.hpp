#pragma once
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/row.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/core/text.hpp"

namespace outbox::detail {

/// Turning JSON into text recurses, and PostgreSQL stores enough levels to overflow a thread's stack.
inline bool too_deep(const nlohmann::json& value) {
  constexpr int most_levels = 100;
  std::vector<std::pair<const nlohmann::json*, int>> open{{&value, 1}};
  while (!open.empty()) {
    const auto [next, level] = open.back();
    open.pop_back();
    if (!next->is_structured()) continue;
    if (level > most_levels) return true;
    for (const nlohmann::json& inner : *next) open.emplace_back(&inner, level + 1);
  }
  return false;
}

/// Fills in what the columns of a row only imply. Any program may have written them.
inline void complete(Row& row) {
  Delivery& delivery = row.delivery;
  if (delivery.destination.empty()) delivery.destination.append(destination_prefix).append(delivery.aggregate_type);
  delivery.headers.clear();
  row.defect.clear();
  if (delivery.headers_json.empty()) return;

  const auto headers = nlohmann::json::parse(delivery.headers_json, nullptr, /*allow_exceptions=*/false);
  if (!headers.is_object()) {
    row.defect = "the headers column does not hold a readable JSON object; mend it or set it to NULL";
    return;
  }
  for (const auto& [name, value] : headers.items()) {
    if (value.is_structured() && too_deep(value)) {
      row.defect = "the header '" + printable(name, 60) + "' is nested more than 100 levels deep; flatten it";
      return;
    }
    delivery.headers[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

}  // namespace outbox::detail
