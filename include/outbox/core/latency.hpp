#pragma once
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace outbox {

using Seconds = std::chrono::duration<double>;

/// Counts durations in buckets that are each about a fifth wider than the last, from 0.25 ms to ten days.
struct LatencyHistogram {
  static constexpr std::size_t buckets_per_doubling = 4;

  std::array<std::uint64_t, 128> counts{};  ///< The last has no upper bound.
  std::uint64_t count = 0;
  Seconds sum{0};

  static Seconds upper_bound(std::size_t bucket) {
    return Seconds{0.00025 * std::exp2(static_cast<double>(bucket) / buckets_per_doubling)};
  }

  void add(Seconds latency) {
    const double bucket = std::ceil(buckets_per_doubling * std::log2(std::max(latency / upper_bound(0), 1.0)));
    ++counts[std::min(static_cast<std::size_t>(bucket), counts.size() - 1)];
    ++count;
    sum += latency;
  }

  /// Right to within a tenth. `share` is from 0 to 1.
  [[nodiscard]] Seconds quantile(double share) const {
    const double rank = std::max(share * static_cast<double>(count), 1.0);
    std::size_t bucket = 0;
    for (std::uint64_t seen = counts[0]; static_cast<double>(seen) < rank && bucket + 1 < counts.size();) {
      seen += counts[++bucket];
    }
    return upper_bound(bucket) / std::exp2(0.5 / buckets_per_doubling);
  }

  /// What has been added to it since it was `earlier`.
  [[nodiscard]] LatencyHistogram since(const LatencyHistogram& earlier) const {
    LatencyHistogram added{{}, count - earlier.count, sum - earlier.sum};
    std::ranges::transform(counts, earlier.counts, added.counts.begin(), std::minus{});
    return added;
  }
};

}  // namespace outbox
