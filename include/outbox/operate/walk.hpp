#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/ids.hpp"
#include "outbox/operate/context.hpp"
#include "outbox/operate/filter.hpp"
#include "outbox/operate/receipts.hpp"

namespace outbox::detail {

/// Goes through the rows that match a filter, by id. Most filters have no index, so each step looks at a window of
/// rows: no statement runs long or holds an old snapshot, however large the table is.
class Walk {
 public:
  enum class Order { oldest_first, newest_first };
  struct Match {
    RowId id;
    std::size_t bytes;
    Timestamp created_at;
  };

  Walk(const Context& context, const Filter& filter, Order order, IdRange ids = every_id)
      : at_{&context},
        conditions_{conditions_of(filter, context.sql)},
        published_{filter.status == MessageStatus::published},
        by_receipts_{published_ || filter.status == MessageStatus::pending},
        delivered_{in_receipts(context)},
        rising_{order == Order::oldest_first},
        left_{ids} {
    if (published_ && delivered_.size() > 0) {
      Filter any_status = filter;
      any_status.status.reset();
      conditions_ = conditions_of(any_status, context.sql) + " AND NOT " + context.sql.has_status("DEAD");
    }
    const bool by_status =
        filter.ids.empty() && filter.status.value_or(MessageStatus::published) != MessageStatus::published;
    // Where every row of a lane matches, the limit alone bounds the work.
    windowed_ = filter.ids.empty() && filter != (by_status ? Filter{.status = filter.status} : Filter{});
    if (!by_status) {
      lanes_ = {context.messages().append(context.sql.by_primary_key) + " WHERE TRUE"};
      return;
    }
    id_ = context.sql.indexed_id;
    const std::string status = name_of(filter.status.value_or(MessageStatus::pending));
    // A refusal shelves its row, so a backlog need not be searched for them. In this order, a row that is shelved
    // between the two reads is in both and not in neither.
    if (!filter.refused || filter.status == MessageStatus::dead) lanes_.push_back(context.unfinished(status, false));
    lanes_.push_back(context.unfinished(status, true));
  }

  [[nodiscard]] bool done() const { return done_; }
  /// The ids that are still to come.
  [[nodiscard]] IdRange left() const { return left_; }

  /// Pending, and counted as published.
  [[nodiscard]] const IdSet& delivered() const { return delivered_; }

  /// Up to `limit` more, or none though more follow.
  std::vector<Match> next(std::size_t limit) {
    const IdRange window = next_window();
    // Rows in receipts may use up the limit, which must not make each step a small one.
    const std::size_t wanted =
        std::exchange(limit, by_receipts_ && delivered_.size() > 0 ? std::max<std::size_t>(limit, 2000) : limit);
    std::vector<Match> matches;
    IdSet unwanted;
    for (const std::string& lane : lanes_) {
      at_->db.query("SELECT id, size_bytes, " + at_->sql.microseconds_between(at_->sql.epoch, "created_at") +
                        ", status FROM " + within(lane, window, conditions_) + std::to_string(limit),
                    [&](SqlRow row) {
                      const RowId id = sql_number(row[0]);
                      if (by_receipts_ && row[3] == "PENDING" && delivered_.contains(id) != published_)
                        unwanted.insert(id);
                      matches.push_back({id, sql_number<std::size_t>(row[1]), Timestamp{microseconds_in(row[2])}});
                    });
    }
    std::ranges::sort(matches, [&](const Match& a, const Match& b) { return rising_ ? a.id < b.id : a.id > b.id; });

    matches.erase(std::ranges::unique(matches, {}, &Match::id).begin(), matches.end());
    RowId reached = rising_ ? window.last : window.first;
    const auto cut_to = [&](std::size_t count) {
      if (matches.size() < count) return;
      matches.resize(count);
      reached = matches.back().id;
    };
    cut_to(limit);
    std::erase_if(matches, [&](const Match& match) { return unwanted.contains(match.id); });
    cut_to(wanted);
    pass(rising_ && by_receipts_ && !published_ ? delivered_.end_of_run(reached) : reached);
    return matches;
  }

 private:
  static constexpr int window_rows = 20'000;

  /// Lacks the number after LIMIT.
  [[nodiscard]] std::string within(const std::string& lane, IdRange ids, const std::string& conditions) const {
    return lane + " AND " + id_ + " BETWEEN " + std::to_string(ids.first) + " AND " + std::to_string(ids.last) +
           conditions + " ORDER BY " + id_ + (rising_ ? "" : " DESC") + " LIMIT ";
  }

  [[nodiscard]] IdRange next_window() const {
    IdRange window = left_;
    for (const std::string& lane : lanes_) {
      if (!windowed_) break;
      at_->db.query("SELECT id FROM " + within(lane, window, "") + "1 OFFSET " + std::to_string(window_rows),
                    [&](SqlRow row) { (rising_ ? window.last : window.first) = sql_number(row[0]); });
    }
    return window;
  }

  void pass(RowId id) {
    done_ = rising_ ? id >= left_.last : id == left_.first;
    if (!done_) left_ = rising_ ? IdRange{id + 1, left_.last} : IdRange{left_.first, id - 1};
  }

  const Context* at_;
  std::string conditions_;
  bool published_;
  bool by_receipts_;  ///< Whether the filter tells the rows in receipts from other pending ones.
  IdSet delivered_;
  bool rising_;
  IdRange left_;
  std::vector<std::string> lanes_;  ///< Each follows FROM, and has an index in the order of `id_`.
  std::string id_ = "id";
  bool windowed_ = true;
  bool done_ = false;
};

}  // namespace outbox::detail
