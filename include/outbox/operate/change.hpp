#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "outbox/operate/context.hpp"
#include "outbox/operate/filter.hpp"
#include "outbox/operate/walk.hpp"

namespace outbox {

/// The rows that an operation touches. The ranges mean nothing if none matched.
struct Extent {
  std::size_t matched = 0;
  std::size_t changed = 0;  ///< So far. Fewer in the end if some stopped matching meanwhile.
  std::int64_t first_id = 0;
  std::int64_t last_id = 0;
  Timestamp oldest;  ///< Of their creation.
  Timestamp newest;
  bool counting = false;  ///< While the rest is still to be searched.
};

struct ChangeOptions {
  bool dry_run = false;  ///< Only finds the extent.
  /// Called while counting, once more before anything changes, and then after each batch.
  std::function<void(const Extent&)> progress{};
};

namespace detail {

/// An UPDATE, or a DELETE if it assigns nothing, of the rows that match.
struct Change {
  Filter filter;
  std::string assignments;
};

inline Extent extent_of(const Context& at, const std::vector<Change>& changes, const ChangeOptions& options) {
  Extent extent;
  for (const Change& change : changes) {
    for (Walk walk{at, change.filter, Walk::Order::oldest_first}; !walk.done();) {
      for (const auto& [id, bytes, created_at] : walk.next(20'000)) {
        if (extent.matched == 0) extent = {0, 0, id, id, created_at, created_at};
        extent = {extent.matched + 1,
                  0,
                  std::min(extent.first_id, id),
                  std::max(extent.last_id, id),
                  std::min(extent.oldest, created_at),
                  std::max(extent.newest, created_at)};
      }
      extent.counting = true;
      if (options.progress) options.progress(extent);
    }
  }
  extent.counting = false;
  return extent;
}

/// By id list, in short transactions that lock only committed rows. Each tests the filter again.
inline std::size_t change_rows(const Context& at, const Change& change, const std::vector<Walk::Match>& matches) {
  constexpr std::size_t max_bytes = std::size_t{8} << 20U;
  const auto statement = [&](const std::string& ids) {
    if (change.assignments.empty()) return at.sql.delete_listed(at.messages(), at.sql.by_primary_key, "id", ids);
    return "UPDATE " + at.messages().append(at.sql.by_primary_key) + " SET " + change.assignments + " WHERE id IN (" +
           ids + ")";
  };
  Filter filter = change.filter;
  filter.ids.clear();
  std::size_t changed = 0;
  for (auto match = matches.begin(); match != matches.end();) {
    std::string ids;
    for (std::size_t bytes = 0; match != matches.end() && bytes < max_bytes; bytes += match++->bytes)
      add_to_list(ids, match->id);
    changed += at.db.execute(statement(ids) + conditions_of(filter, at.sql));
  }
  return changed;
}

/// Touches nothing beyond the extent that it showed, whatever is written meanwhile.
inline Extent apply(const Context& at, const std::vector<Change>& changes, const ChangeOptions& options) {
  Extent extent = extent_of(at, changes, options);
  if (options.progress) options.progress(extent);
  if (options.dry_run || extent.matched == 0) return extent;
  if (changes.front().filter.status == MessageStatus::published) settle_receipts(at);
  // Deleting finished rows is nothing to a relay. Other changes make it read its waiting keys again, so not too often.
  const bool relay_cares =
      !changes.front().assignments.empty() || changes.front().filter.status == MessageStatus::pending;
  Time announce_at = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  for (const Change& change : changes) {
    for (Walk walk{at, change.filter, Walk::Order::oldest_first, {extent.first_id, extent.last_id}}; !walk.done();) {
      extent.changed += change_rows(at, change, walk.next(2000));
      if (options.progress) options.progress(extent);
      if (!relay_cares || std::chrono::steady_clock::now() < announce_at) continue;
      at.announce();
      announce_at = std::chrono::steady_clock::now() + std::chrono::seconds{1};
    }
  }
  if (relay_cares) at.announce();
  return extent;
}

}  // namespace detail
}  // namespace outbox
