#pragma once
#include <cstddef>
#include <list>
#include <string>

#include "outbox/core/store.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/outage.hpp"
#include "outbox/schedule/ref_queue.hpp"

namespace outbox::detail {

/// The unacknowledged messages of one key on one route. Only the first, its head, is in flight, unless
/// the publisher takes runs.
struct Key {
  const std::string* name = nullptr;
  RefQueue refs;          ///< All of them, in order.
  std::list<Row> loaded;  ///< The content of the first few. A key that has to wait gives it up.
  Time not_before = at_once;
  bool refused = false;   ///< Whether the head has been.
  Suspicion suspicion;    ///< Of the head.
  bool recalled = false;  ///< Whether its endpoint has asked for it back.
  bool stale = false;     ///< Whether an operator may have changed its rows since they were read.

  [[nodiscard]] Delivery& head() { return loaded.front().delivery; }

  /// Whether the head has failed before, in either way.
  [[nodiscard]] bool doubtful() const { return refused || suspicion.strikes > 0; }

  void start_next_head() {
    not_before = at_once;
    refused = false;
    suspicion = {};
  }
};

/// UTF-8 never holds these separators, so no two keys share a name.
inline std::string key_name(const Delivery& message) {
  // A message that wants no order is a key of its own.
  if (message.aggregate_id.empty()) return '\xFE' + std::to_string(message.id);
  return message.aggregate_type + '\xFF' + message.aggregate_id;
}

}  // namespace outbox::detail
