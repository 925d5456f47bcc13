#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>

#include "outbox/core/store.hpp"

namespace outbox::detail {

/// Row ids as a sparse bitmap: about a byte each when they are close together.
class IdSet {
 public:
  /// False if it was there already.
  bool insert(RowId id) {
    std::uint64_t& word = words_[word_of(id)];
    if ((word & bit_of(id)) != 0) return false;
    word |= bit_of(id);
    ++size_;
    return true;
  }

  void erase(RowId id) {
    const auto word = words_.find(word_of(id));
    if (word == words_.end() || (word->second & bit_of(id)) == 0) return;
    word->second &= ~bit_of(id);
    --size_;
    if (word->second == 0) words_.erase(word);
  }

  [[nodiscard]] std::size_t count_in(IdRange range) const {
    std::size_t count = 0;
    const auto end = words_.upper_bound(word_of(range.last));
    for (auto word = words_.lower_bound(word_of(range.first)); word != end; ++word) {
      std::uint64_t bits = word->second;
      if (word->first == word_of(range.first)) bits &= ~(bit_of(range.first) - 1);
      if (word->first == word_of(range.last)) bits &= bit_of(range.last) | (bit_of(range.last) - 1);
      count += static_cast<std::size_t>(std::popcount(bits));
    }
    return count;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  static RowId word_of(RowId id) { return id >> 6; }
  static std::uint64_t bit_of(RowId id) { return std::uint64_t{1} << (id & 63); }

  std::map<RowId, std::uint64_t> words_;
  std::size_t size_ = 0;
};

}  // namespace outbox::detail
