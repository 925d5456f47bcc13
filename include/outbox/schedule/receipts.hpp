#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>

#include "outbox/core/ids.hpp"
#include "outbox/core/store_backend.hpp"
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

  /// Each look at the outbox reads them all.
  static constexpr std::size_t max_count = 10'000;
  /// Under a load that never ends, rows must still be marked, and so expire.
  static constexpr std::chrono::minutes max_deferral{5};

  [[nodiscard]] const IdSet& ids() const { return ids_; }
  /// If so, no more are written until all are settled.
  [[nodiscard]] bool full(Time now) const {
    return ids_.memory_bytes() >= max_bytes || count_ >= max_count || now >= full_at_;
  }
  [[nodiscard]] Time settle_due() const { return settle_at_; }

  void written(std::span<const RowId> ids, Time now) {
    for (const RowId id : ids) ids_.insert(id);
    settle_at_ = now + lull;
    count(now);
  }

  void found(const Receipt& receipt, Time now) {
    for (const IdRange& range : receipt) ids_.insert(range);
    settle_at_ = std::min(settle_at_, now + lull);
    count(now);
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
  void doubt() {
    ids_ = {};
    count_ = 0;
  }

 private:
  void count(Time now) {
    ++count_;
    full_at_ = std::min(full_at_, now + max_deferral);
  }

  IdSet ids_;
  std::size_t count_ = 0;
  Time full_at_ = never;
  Time settle_at_ = never;
};

}  // namespace outbox::detail
