#pragma once
#include <nlohmann/json.hpp>
#include <string>

#include "outbox/core/store.hpp"

namespace outbox::detail {

/// Fills in what the columns of a row only imply. Any program may have written them.
inline void complete(Row& row) {
  Delivery& delivery = row.delivery;
  if (delivery.destination.empty()) delivery.destination.append("outbox.event.").append(delivery.aggregate_type);
  delivery.headers.clear();
  row.defect.clear();
  if (delivery.headers_json.empty()) return;

  const auto headers = nlohmann::json::parse(delivery.headers_json, nullptr, /*allow_exceptions=*/false);
  if (!headers.is_object()) {
    row.defect = "the headers column does not hold a readable JSON object; mend it or set it to NULL";
    return;
  }
  for (const auto& [name, value] : headers.items()) {
    delivery.headers[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

}  // namespace outbox::detail
