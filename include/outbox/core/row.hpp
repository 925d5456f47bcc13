#pragma once
#include <chrono>
#include <cstdint>
#include <list>
#include <string>

#include "outbox/core/delivery.hpp"
#include "outbox/core/ids.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail {

/// A row as a broker's record names it.
struct RowName {
  RowId id = 0;
  std::string message_id;
};

/// A row that was seen. While it is still there, no id up to its own has been given out again,
/// as TRUNCATE or a restore would do. Every statement that relies on remembered ids checks one.
struct Anchor {
  RowId id = 0;
  std::string message_id;
  /// A service that chooses its message ids may write the same one again after a restore, and get the same row id.
  std::chrono::microseconds created_at{0};
};

/// A pending row without its content.
struct RowRef {
  RowId id;
  std::uint32_t bytes;
  /// It has a `next_attempt_at`, and so stands apart in the index, where polls need not pass over it.
  bool shelved = false;
};

struct Row {
  Delivery delivery;
  std::uint32_t bytes = 0;
  std::chrono::microseconds due_in{0};
  std::string defect;                       ///< Why no publisher can be given this row, if so.
  std::chrono::microseconds created_at{0};  ///< Since 1970, on the database's clock.
  Time created = at_once;                   ///< On our clock.

  [[nodiscard]] Anchor anchor() const { return {delivery.id, delivery.message_id, created_at}; }
};

/// A row stays in one place from its read to its acknowledgement.
using RowList = std::list<Row>;

}  // namespace outbox::detail
