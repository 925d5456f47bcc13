#pragma once
#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "outbox/core/row.hpp"

namespace outbox::detail {

/// Counts messages into a batch. The first always fits, however large.
class BatchBudget {
 public:
  BatchBudget(std::size_t max_messages, std::size_t max_bytes) : max_messages_{max_messages}, max_bytes_{max_bytes} {}

  bool spend(std::size_t bytes) {
    if (messages_ >= max_messages_ || (messages_ > 0 && bytes_ + bytes > max_bytes_)) return false;
    ++messages_;
    bytes_ += bytes;
    return true;
  }

 private:
  std::size_t max_messages_;
  std::size_t max_bytes_;
  std::size_t messages_ = 0;
  std::size_t bytes_ = 0;
};

/// First in, first out. Every waiting key has one, and a `std::deque` would cost each 600 bytes.
class RefQueue {
 public:
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t size() const { return refs_.size() - head_; }

  void push(RowRef ref) { refs_.push_back(ref); }

  void pop(std::size_t count) {
    head_ += count;
    if (head_ < size()) return;
    refs_.erase(refs_.begin(), refs_.begin() + static_cast<std::ptrdiff_t>(std::exchange(head_, 0)));
    if (refs_.capacity() > 2 * refs_.size() + 8) refs_.shrink_to_fit();
  }

  /// Adds ids from the front to `ids`, while `budget` lasts, and says how many.
  std::size_t select(BatchBudget& budget, std::vector<RowId>& ids, std::size_t at_most) const {
    std::size_t count = 0;
    for (const RowRef& ref : front(std::min(at_most, size()))) {
      if (!budget.spend(ref.bytes)) break;
      ids.push_back(ref.id);
      ++count;
    }
    return count;
  }

  [[nodiscard]] std::span<const RowRef> front(std::size_t count) const {
    return std::span{refs_}.subspan(head_, count);
  }

  /// Puts the shorter `refs` in place of the first `count`.
  void replace_front(std::size_t count, std::span<const RowRef> refs) {
    pop(count - refs.size());
    std::ranges::copy(refs, refs_.begin() + static_cast<std::ptrdiff_t>(head_));
  }

 private:
  std::vector<RowRef> refs_;
  std::size_t head_ = 0;
};

}  // namespace outbox::detail
