#pragma once
#include <cstddef>
#include <functional>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "outbox/core/delivery.hpp"
#include "outbox/core/outcome.hpp"

namespace outbox::detail {

/// For each message, the place of the last one before it with the same key.
inline std::vector<std::optional<std::size_t>> predecessors(std::span<const Delivery* const> messages) {
  const auto hash = [](const Delivery* message) { return std::hash<std::string>{}(message->aggregate_id); };
  const auto same_key = [](const Delivery* a, const Delivery* b) {
    return a->aggregate_id == b->aggregate_id && a->aggregate_type == b->aggregate_type;
  };
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<const Delivery*, std::size_t, decltype(hash), decltype(same_key)> last{messages.size(),
                                                                                                 &memory};
  std::vector<std::optional<std::size_t>> before(messages.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (messages[i]->aggregate_id.empty()) continue;
    const auto [entry, is_first] = last.try_emplace(messages[i], i);
    if (!is_first) before[i] = std::exchange(entry->second, i);
  }
  return before;
}

inline Outcome behind_a_failure() { return Outcome::unavailable("an earlier message of its key was not delivered"); }

}  // namespace outbox::detail
