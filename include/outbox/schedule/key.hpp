#pragma once
#include <cstddef>
#include <string>

#include "outbox/core/row.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/outage.hpp"
#include "outbox/schedule/ref_queue.hpp"

namespace outbox::detail {

/// The unacknowledged messages of one key on one route. Only the first, its head, is in flight, unless
/// the publisher takes runs.
struct Key {
  const std::string* name = nullptr;
  RefQueue refs;   ///< All of them, in order.
  RowList loaded;  ///< The content of the first few. A key that has to wait gives it up.
  Time not_before = at_once;
  bool refused = false;    ///< Whether the head has been.
  Suspicion suspicion;     ///< Of the head.
  bool flowing = false;    ///< Whether the message before the head has just been delivered to the same destination.
  bool recalled = false;   ///< Whether its endpoint has asked for it back.
  bool head_only = false;  ///< Its endpoint sheds keys, so the rest would be read in vain.
  bool unhurried = false;  ///< Many keys queue at its endpoint, so others are read first.
  bool stale = false;      ///< Whether an operator may have changed its rows since they were read.

  [[nodiscard]] Delivery& head() { return loaded.front().delivery; }
  /// Loaded or not.
  [[nodiscard]] std::size_t head_bytes() const { return refs.front(1).front().bytes; }

  /// Whether the head has failed before, in either way.
  [[nodiscard]] bool doubtful() const { return refused || suspicion.strikes > 0; }

  void start_next_head() {
    not_before = at_once;
    refused = false;
    flowing = false;
    suspicion = {};
  }
};

/// UTF-8 never holds these separators, so no two keys share a name.
inline void name_key(const Delivery& message, std::string& name) {
  name.clear();
  // A message that wants no order is a key of its own.
  if (message.aggregate_id.empty()) {
    (name += '\xFE') += std::to_string(message.id);
  } else {
    ((name += message.aggregate_type) += '\xFF') += message.aggregate_id;
  }
}

}  // namespace outbox::detail
