#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/sender.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/endpoints.hpp"
#include "outbox/schedule/key_queues.hpp"
#include "outbox/schedule/ledger.hpp"
#include "outbox/schedule/outage.hpp"
#include "outbox/schedule/ref_queue.hpp"
#include "outbox/schedule/verdicts.hpp"

namespace outbox::detail {

/// What one publisher is given next. A message in flight stays where it is, as the head of its key.
class Route {
 public:
  /// A route that stays full for this long is held up by something slow, whose messages then make way.
  static constexpr std::chrono::milliseconds patience{250};

  Route(std::size_t index, SendLimits limits, const RelayOptions& options, Ledger& ledger, std::uint32_t seed)
      : limits_{limits},
        options_{&options},
        keys_{options},
        endpoints_{keys_, limits, options},
        verdicts_{index, limits.overlapping(), options, keys_, ledger, seed} {}
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  /// `allowance` is how many more messages the relay may have unsettled.
  [[nodiscard]] Time due(std::size_t allowance) const {
    const bool may_send = free_slots(allowance) > 0;
    if (!has_endpoints()) return std::min(spill_due(), may_send && keys_.any_ready() ? outage_.paused_until() : never);
    if (keys_.any_ready() || (may_send && endpoints_.any_runnable())) return at_once;
    return std::min(spill_due(), endpoints_.alarm_due());
  }

  /// The destinations whose endpoints `place` must be told, in the same order. Often there are none.
  std::vector<std::string> take_unplaced(Time now) {
    std::vector<std::string> destinations;
    if (!has_endpoints()) return destinations;
    unplaced_ = sound(keys_.take_ready(options_->max_batch_messages), now);
    for (Key* key : unplaced_) destinations.push_back(key->head().destination);
    return destinations;
  }

  void place(std::vector<std::string> endpoints, Time now) {
    for (std::size_t i = 0; i < unplaced_.size(); ++i) {
      Key& key = *unplaced_[i];
      key.stale ? keys_.give_back(key) : endpoints_.place(key, std::move(endpoints[i]), now);
    }
    unplaced_.clear();
  }

  /// Heads of distinct keys, and then what follows them if the publisher takes runs. May be empty.
  std::vector<Delivery*> next(std::size_t allowance, Time now) {
    if (spill_due() <= now) spill(now);
    endpoints_.ring_alarms(now);
    std::size_t slots = free_slots(allowance);
    // One message, so that the relay can mark, stop or give up the lease between two slow calls.
    if (limits_.style == SendLimits::Style::callable) slots = std::min<std::size_t>(slots, 1);

    std::vector<Delivery*> messages;
    const auto send = [&](Key* key, Endpoint* endpoint) {
      sent_.emplace(messages.emplace_back(&key->head()), Sent{key, endpoint, outage_of(endpoint).round()});
    };
    if (has_endpoints()) {
      while (messages.size() < slots && endpoints_.any_runnable()) {
        if (const auto [key, endpoint] = endpoints_.take(now); key != nullptr) send(key, endpoint);
      }
    } else if (slots > 0 && keys_.any_ready() && outage_.paused_until() <= now) {
      const std::vector<Key*> keys = sound(outage_.since() ? keys_.take_probe() : keys_.take_ready(slots), now);
      for (Key* key : keys) send(key, nullptr);
      if (limits_.min_run > 0 && !outage_.since()) add_runs(keys, slots, messages);
    }
    return messages;
  }

  void finish(std::span<const Answer> answers, Time now) {
    std::map<std::string_view, std::pair<Endpoint*, std::vector<SendResult>>> by_endpoint;
    std::unordered_set<const Key*> broken_runs;
    for (const Answer& answer : answers) {
      const Sent sent = sent_.extract(answer.message).mapped();
      if (sent.follower_bytes) followers_.remove({1, *sent.follower_bytes});
      const bool delivered = answer.outcome.kind == Outcome::Kind::delivered;
      // A run ends at its first failure, which is then the head's.
      if (!delivered && !broken_runs.insert(sent.key).second) continue;
      if (delivered && broken_runs.contains(sent.key)) continue;
      if (delivered && sent.followed) {
        verdicts_.deliver(*sent.key, now);
        continue;
      }
      auto& [endpoint, results] = by_endpoint[sent.endpoint ? *sent.endpoint->name : std::string_view{}];
      endpoint = sent.endpoint;
      results.push_back({sent.key, &answer.outcome, sent.round});
    }
    for (const auto& [name, group] : by_endpoint) {
      const auto& [endpoint, results] = group;
      Load ended;
      for (const SendResult& result : results) ended.add({1, result.key->loaded.front().bytes});
      verdicts_.judge(results, outage_of(endpoint), std::string{name}, now);
      const auto answered = static_cast<std::size_t>(std::ranges::count_if(results, &SendResult::answered));
      if (endpoint != nullptr) endpoints_.finish(*endpoint, ended, answered, now);
    }
  }

  /// An operator has changed rows, and has perhaps mended the broker too.
  void recheck() {
    keys_.doubt_all();
    endpoints_.recheck();
    outage_.pause_until(at_once);
  }

  /// Forgets every message. No publisher or mark may still hold one.
  void clear() {
    sent_.clear();
    followers_ = {};
    unplaced_.clear();
    endpoints_.clear();
    keys_ = KeyQueues{*options_};
    backlog_ = {};
  }

  [[nodiscard]] KeyQueues& keys() { return keys_; }
  [[nodiscard]] const KeyQueues& keys() const { return keys_; }
  /// Rows that came while this route was full and another was not. They are read again when there is room.
  [[nodiscard]] RefQueue& backlog() { return backlog_; }
  [[nodiscard]] const RefQueue& backlog() const { return backlog_; }
  [[nodiscard]] bool takes_new_rows() const { return backlog_.empty() && keys_.has_room(); }

  [[nodiscard]] bool behind() const { return !backlog_.empty() || keys_.behind(); }
  [[nodiscard]] std::size_t in_flight() const { return sent_.size(); }
  [[nodiscard]] bool placing() const { return !unplaced_.empty(); }
  [[nodiscard]] const Outage& outage() const { return outage_; }
  [[nodiscard]] const Endpoints& endpoints() const { return endpoints_; }
  [[nodiscard]] const Totals& totals() const { return verdicts_.totals(); }
  std::vector<Notice> take_notices() { return verdicts_.take_notices(); }

 private:
  struct Sent {
    Key* key;
    Endpoint* endpoint;
    std::uint64_t round;
    bool followed = false;  ///< By the next of its key.
    std::optional<std::uint32_t> follower_bytes{};
  };

  [[nodiscard]] bool has_endpoints() const { return limits_.per_endpoint > 0; }
  Outage& outage_of(Endpoint* endpoint) { return endpoint ? endpoint->outage : outage_; }

  [[nodiscard]] std::size_t free_slots(std::size_t allowance) const {
    const std::size_t window = outage_.window(limits_.in_flight);
    return std::min(allowance, window - std::min(window, sent_.size()));
  }

  /// The second message of each key, then the third of each, and so on while the batch has room. What is in flight
  /// cannot make way for other keys, so all runs together hold no more than a batch, which is at most half of the room.
  void add_runs(std::span<Key* const> keys, std::size_t slots, std::vector<Delivery*>& messages) {
    Load held = followers_;
    std::vector<std::pair<Key*, RowList::iterator>> ends;
    for (Key* key : keys) {
      held.add({1, key->loaded.front().bytes});
      if (key->flowing && !key->doubtful() && key->loaded.size() >= limits_.min_run)
        ends.emplace_back(key, key->loaded.begin());
    }
    for (std::size_t i = 0; i < ends.size() && messages.size() < slots; ++i) {
      auto [key, row] = ends[i];
      const Delivery* before = &row++->delivery;
      if (row == key->loaded.end() || !row->defect.empty() || row->delivery.destination != before->destination)
        continue;
      held.add({1, row->bytes});
      if (held.messages > options_->max_batch_messages || held.bytes > options_->max_batch_bytes) return;
      followers_.add({1, row->bytes});
      sent_.at(before).followed = true;
      sent_.emplace(messages.emplace_back(&row->delivery), Sent{key, nullptr, outage_.round(), false, row->bytes});
      ends.emplace_back(key, row);
    }
  }

  /// Refuses the heads that no publisher can be given, and returns the other keys.
  std::vector<Key*> sound(std::vector<Key*> keys, Time now) {
    std::erase_if(keys, [&](Key* key) {
      const std::string& defect = key->loaded.front().defect;
      if (defect.empty()) return false;
      verdicts_.refuse(*key, Outcome::refused(defect), now);
      return true;
    });
    return keys;
  }

  [[nodiscard]] Time spill_due() const {
    if (!limits_.overlapping() || sent_.empty() || keys_.has_room()) return never;
    return std::max(keys_.filled_at(), spilled_at_) + patience;
  }

  void spill(Time now) {
    spilled_at_ = now;
    endpoints_.shed_busy();
    for (const auto& [message, sent] : sent_) {
      if (!sent.followed && message == &sent.key->head()) keys_.unload_tail(*sent.key);
    }
  }

  SendLimits limits_;
  const RelayOptions* options_;
  KeyQueues keys_;
  RefQueue backlog_;
  Outage outage_;
  Endpoints endpoints_;
  Verdicts verdicts_;
  std::unordered_map<const Delivery*, Sent> sent_;
  Load followers_;  ///< What went out behind the head of its key.
  std::vector<Key*> unplaced_;
  Time spilled_at_ = at_once;
};

}  // namespace outbox::detail
