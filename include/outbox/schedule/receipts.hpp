#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>

#include "outbox/core/ids.hpp"
#include "outbox/core/store.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail {

/// The rows that are recorded as acknowledged and are still PENDING, and when to mark them.
///
/// Marking a row costs the database several times what reading it does, so it waits until a backlog has left. To forget
/// an id too soon is safe: its row is then found and sent again.
class Receipts {
 public:
  /// Marking starts once no receipt has been written for this long.
  static constexpr std::chrono::milliseconds lull{300};
  /// Enough for 16 million rows side by side.
  static constexpr std::size_t max_bytes = std::size_t{16} << 20U;

  [[nodiscard]] const IdSet& ids() const { return ids_; }
  [[nodiscard]] bool full() const { return ids_.memory_bytes() >= max_bytes; }
  [[nodiscard]] Time settle_due() const { return settle_at_; }

  void written(std::span<const RowId> ids, Time now) {
    for (const RowId id : ids) ids_.insert(id);
    settle_at_ = now + lull;
  }

  void found(const Receipt& receipt, Time now) {
    for (const IdRange& range : receipt) ids_.insert(range);
    settle_at_ = std::min(settle_at_, now + lull);
  }

  /// Without a receipt, none is left.
  void settled(const std::optional<Receipt>& receipt) {
    if (!receipt) {
      *this = {};
      return;
    }
    for (const RowId id : ids_in(*receipt)) ids_.erase(id);
  }

  void hurry() {
    if (settle_at_ != never) settle_at_ = at_once;
  }

  /// The ids may now mean other rows. The next scan tells which receipts still hold.
  void doubt() { ids_ = {}; }

 private:
  IdSet ids_;
  Time settle_at_ = never;
};

}  // namespace outbox::detail
