#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "outbox/core/store_backend.hpp"

namespace outbox::detail {

/// The ids under which a row may still appear. Ids are drawn before commit, so one that was skipped may
/// have been rolled back or may commit an hour later, and nothing tells the two apart. A gap therefore
/// never expires. Surplus gaps are merged, at the price of looking again at the rows between them.
class Gaps {
 public:
  explicit Gaps(std::size_t max_ranges = ScanRequest::max_ranges) : max_ranges_{max_ranges} {}

  [[nodiscard]] const std::vector<IdRange>& ranges() const { return ranges_; }

  [[nodiscard]] bool contains(RowId id) const {
    const auto range = std::ranges::lower_bound(ranges_, id, {}, &IdRange::last);
    return range != ranges_.end() && range->first <= id;
  }

  /// `seen` is ascending.
  void fill(std::span<const RowId> seen) {
    std::vector<IdRange> left;
    auto next = seen.begin();
    for (IdRange range : ranges_) {
      bool used_up = false;
      for (; next != seen.end() && *next <= range.last; ++next) {
        if (*next < range.first) continue;
        if (*next > range.first) left.push_back({range.first, *next - 1});
        used_up = *next == range.last;
        if (!used_up) range.first = *next + 1;
      }
      if (!used_up) left.push_back(range);
    }
    ranges_ = left.size() > max_ranges_ ? merge_closest(left) : std::move(left);
  }

 private:
  [[nodiscard]] std::vector<IdRange> merge_closest(const std::vector<IdRange>& ranges) const {
    // Of equal distances the later one stays, since fresh rows cost the most to look at again.
    std::vector<std::pair<std::uint64_t, std::size_t>> cuts;
    for (std::size_t i = 1; i < ranges.size(); ++i) {
      cuts.emplace_back(static_cast<std::uint64_t>(ranges[i].first) - static_cast<std::uint64_t>(ranges[i - 1].last),
                        i);
    }
    std::ranges::nth_element(cuts, cuts.begin() + static_cast<std::ptrdiff_t>(max_ranges_ - 1), std::greater{});
    cuts.resize(max_ranges_ - 1);
    std::ranges::sort(cuts, {}, [](const auto& cut) { return cut.second; });

    std::vector<IdRange> merged;
    merged.reserve(max_ranges_);
    RowId first = ranges.front().first;
    for (const auto& cut : cuts) {
      merged.push_back({std::exchange(first, ranges[cut.second].first), ranges[cut.second - 1].last});
    }
    merged.push_back({first, ranges.back().last});
    return merged;
  }

  std::size_t max_ranges_;
  std::vector<IdRange> ranges_{every_id};
};

}  // namespace outbox::detail
