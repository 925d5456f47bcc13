#pragma once
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <vector>

namespace outbox::detail {

using RowId = std::int64_t;

/// Both ends are included.
struct IdRange {
  RowId first;
  RowId last;
  bool operator==(const IdRange&) const = default;
};

inline constexpr IdRange every_id{std::numeric_limits<RowId>::min(), std::numeric_limits<RowId>::max()};

inline std::vector<IdRange> runs_of(std::span<const RowId> ascending) {
  std::vector<IdRange> ranges;
  for (const RowId id : ascending) {
    if (ranges.empty() || ranges.back().last != id - 1) ranges.push_back({id, id});
    ranges.back().last = id;
  }
  return ranges;
}

inline std::vector<RowId> ids_in(std::span<const IdRange> ranges) {
  std::vector<RowId> ids;
  for (const auto& [first, last] : ranges) {
    for (RowId i = 0; i <= last - first; ++i) ids.push_back(first + i);
  }
  return ids;
}

/// Row ids as a sparse bitmap: about a byte each when they are close together.
class IdSet {
 public:
  /// False if it was there already.
  bool insert(RowId id) { return add(word_of(id), bit_of(id)) > 0; }

  void insert(IdRange range) {
    for (RowId word = word_of(range.first); word <= word_of(range.last); ++word) add(word, mask(word, range));
  }

  void insert(const IdSet& other) {
    for (const auto& [word, bits] : other.words_) add(word, bits);
  }

  void erase(RowId id) {
    const auto word = words_.find(word_of(id));
    if (word == words_.end() || (word->second & bit_of(id)) == 0) return;
    word->second &= ~bit_of(id);
    --size_;
    if (word->second == 0) words_.erase(word);
  }

  [[nodiscard]] bool contains(RowId id) const {
    const auto word = words_.find(word_of(id));
    return word != words_.end() && (word->second & bit_of(id)) != 0;
  }

  /// The last id of the unbroken run that holds `id`, or `id` itself.
  [[nodiscard]] RowId end_of_run(RowId id) const {
    while (contains(id)) {
      id += std::countr_one(words_.at(word_of(id)) >> (id & 63)) - 1;
      if (id == every_id.last || !contains(id + 1)) break;
      ++id;
    }
    return id;
  }

  [[nodiscard]] IdSet within(std::span<const IdRange> ranges) const {
    IdSet part;
    for (const IdRange& range : ranges) {
      const auto end = words_.upper_bound(word_of(range.last));
      for (auto word = words_.lower_bound(word_of(range.first)); word != end; ++word) {
        if (const std::uint64_t bits = word->second & mask(word->first, range)) part.add(word->first, bits);
      }
    }
    return part;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t memory_bytes() const { return words_.size() * 64; }

 private:
  static RowId word_of(RowId id) { return id >> 6; }
  static std::uint64_t bit_of(RowId id) { return std::uint64_t{1} << (id & 63); }

  static std::uint64_t mask(RowId word, IdRange range) {
    std::uint64_t bits = ~std::uint64_t{0};
    if (word == word_of(range.first)) bits &= ~(bit_of(range.first) - 1);
    if (word == word_of(range.last)) bits &= bit_of(range.last) | (bit_of(range.last) - 1);
    return bits;
  }

  std::size_t add(RowId word, std::uint64_t bits) {
    // Ids mostly rise.
    std::uint64_t& held = words_.try_emplace(words_.end(), word)->second;
    const auto added = static_cast<std::size_t>(std::popcount(bits & ~held));
    held |= bits;
    size_ += added;
    return added;
  }

  std::map<RowId, std::uint64_t> words_;
  std::size_t size_ = 0;
};

}  // namespace outbox::detail
