#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <iterator>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/row.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/key.hpp"
#include "outbox/schedule/ref_queue.hpp"

namespace outbox::detail {

struct Load {
  std::size_t messages = 0;
  std::size_t bytes = 0;

  void add(Load more) { *this = {messages + more.messages, bytes + more.bytes}; }
  void remove(Load less) { *this = {messages - less.messages, bytes - less.bytes}; }
};

/// The keys of one route, and whose turn it is. A key is in exactly one place: ready to send, waiting to
/// be read again, or lent out (to an endpoint, a send, a read or a mark) until `give_back`.
class KeyQueues {
 public:
  /// Keys that are retried take at most this much of a read or of the queue, which keeps healthy ones quick.
  static constexpr std::size_t max_retries_ready = 250;

  /// A key whose first `count` messages are being read again.
  struct Reload {
    Key* key;
    std::size_t count;
  };

  explicit KeyQueues(const RelayOptions& options)
      : max_messages_{options.max_batch_messages}, max_bytes_{options.max_batch_bytes}, max_wait_{options.retry.cap} {}

  /// Takes the first of `rows`, which was read for the first time.
  void admit(RowList& rows, Time now) {
    const Row& row = rows.front();
    Key& key = key_of(row.delivery);
    const bool created = key.refs.empty();
    const bool next_in_line = key.loaded.size() == key.refs.size();
    key.refs.push({row.delivery.id, row.bytes});
    if (created) take_head_from(key, row, now);
    if (!next_in_line) owed_reloads_ = std::min(owed_reloads_ + catch_up_ratio, catch_up_ratio * max_messages_);
    // An overdue retry waits too, or a new lease holder would try them all before anything healthy.
    if (next_in_line && row.delivery.attempts == 0 && row.due_in.count() <= 0) {
      load(key, rows, rows.begin(), now);
    } else {
      rows.pop_front();
    }
    if (created) give_back(key);
  }

  /// Rows that have been sent, for a read to fill again.
  [[nodiscard]] RowList& spare_rows() { return spare_rows_; }

  /// Whether one more read is welcome: the reader stays far enough ahead that a scan does not leave the route idle.
  [[nodiscard]] bool has_room() const {
    return loaded_messages_ - exempt_.messages < 3 * max_messages_ && loaded_bytes_ - exempt_.bytes < 2 * max_bytes_;
  }

  /// When to read some of this many new rows. Those of a key that is behind leave only their ids and take no room, so
  /// after a stall the reader would stay ahead for good, and read every row twice. Each such row therefore makes a
  /// backlog wait for a few to be reloaded, if that goes at full speed.
  [[nodiscard]] Time intake_due(std::size_t rows) const {
    if (rows == 0 || !has_room()) return never;
    const bool catching_up = owed_reloads_ > 0 && (loaded_messages_ > 0 || reads_lag());
    return many(rows) && catching_up ? catching_up_until_ : at_once;
  }

  /// This much of what is loaded has limits of its own, and takes no room.
  void exempt(Load load) { exempt_ = load; }

  /// When it last ran out of room.
  [[nodiscard]] Time filled_at() const { return filled_at_; }

  [[nodiscard]] Time reload_due() const {
    if (waiting_.empty() || !has_room() || retries_.size() >= max_retries_ready) return never;
    const auto& [due, key] = *waiting_.begin();
    // A few keys that would only join a long queue are not worth a read of their own.
    const bool gather = key->unhurried && waiting_.size() < loaded_keys_ / 2;
    return std::max(due, gather ? reloaded_at_ + std::chrono::milliseconds{10} : at_once);
  }

  /// Lends out the keys whose wait is over, and adds what they need to `ids`.
  std::vector<Reload> take_reloads(BatchBudget budget, std::vector<RowId>& ids, Time now) {
    const std::size_t share = reload_share(now);
    std::vector<Reload> reloads;
    for (std::size_t retries = 0; !waiting_.empty() && waiting_.begin()->first <= now && retries < max_retries_ready;) {
      Key* key = waiting_.begin()->second;
      const std::size_t count = key->refs.select(budget, ids, key->doubtful() || key->head_only ? 1 : share);
      if (count == 0) break;
      retries += key->doubtful() ? 1U : 0U;
      reloading_ += count;
      reloads.push_back({key, count});
      waiting_.erase(waiting_.begin());
    }
    return reloads;
  }

  /// `rows` lacks those that are no longer pending.
  void reloaded(std::span<const Reload> reloads, RowList& rows, Time now) {
    reloading_ = 0;
    reloaded_at_ = now;
    std::unordered_map<RowId, RowList::iterator> by_id;
    for (auto row = rows.begin(); row != rows.end(); ++row) by_id.emplace(row->delivery.id, row);
    std::size_t catching_up = 0;
    for (const auto& [key, count] : reloads) {
      if (!key->doubtful() && !key->head_only && count < key->refs.size()) catching_up += count;
      std::vector<RowRef> kept;
      for (const RowRef& ref : key->refs.front(count)) {
        const auto found = by_id.find(ref.id);
        if (found == by_id.end()) {
          if (kept.empty()) key->start_next_head();
          continue;
        }
        const auto row = found->second;
        if (kept.empty()) take_head_from(*key, *row, now);
        if (key->loaded.size() == kept.size() && row->due_in.count() <= 0) load(*key, rows, row, now);
        kept.push_back(ref);
      }
      key->refs.replace_front(count, kept);
      give_back(*key);
    }
    owed_reloads_ -= std::min(owed_reloads_, catching_up);
    catching_up_until_ = many(catching_up) ? now + quick_reloads : at_once;
  }

  [[nodiscard]] bool any_ready() const { return !healthy_.empty() || !retries_.empty(); }

  /// Lends out the keys whose heads go next. Healthy keys and retries take turns at going first.
  std::vector<Key*> take_ready(std::size_t at_most) {
    retries_first_ = !retries_first_;
    std::vector<Key*> taken;
    BatchBudget budget{std::min(at_most, max_messages_), max_bytes_};
    for (auto* queue : {retries_first_ ? &retries_ : &healthy_, retries_first_ ? &healthy_ : &retries_}) {
      while (!queue->empty()) {
        Key* key = queue->front();
        const bool alone = key->suspicion.isolated();
        if ((alone && !taken.empty()) || !budget.spend(key->loaded.front().bytes)) break;
        queue->pop_front();
        taken.push_back(key);
        if (alone) return taken;
      }
    }
    return taken;
  }

  /// A key to try on a route that may be down: one that has not failed, if there is any. The oldest and the
  /// newest take turns, so that a run of messages that always time out does not hide a route that works.
  std::vector<Key*> take_probe() {
    if (healthy_.empty()) return take_ready(1);
    probe_newest_ = !probe_newest_;
    Key* key = probe_newest_ ? healthy_.back() : healthy_.front();
    probe_newest_ ? healthy_.pop_back() : healthy_.pop_front();
    return {key};
  }

  void drop_head(Key& key) {
    const auto next = std::next(key.loaded.begin());
    key.start_next_head();
    key.flowing = next != key.loaded.end() && next->delivery.destination == key.head().destination;
    release(key, key.loaded.begin(), next);
    key.refs.pop(1);
  }

  /// Frees the key's content, so that the room goes to keys that can move.
  void unload(Key& key) { release(key, key.loaded.begin(), key.loaded.end()); }

  /// The same for a key whose head is in flight, unless it holds only a few small messages.
  void unload_tail(Key& key) {
    const auto tail = std::next(key.loaded.begin());
    const auto large = [&](const Row& row) { return row.bytes > max_bytes_ / max_messages_; };
    if (key.loaded.size() > 4 || std::any_of(tail, key.loaded.end(), large)) release(key, tail, key.loaded.end());
  }

  /// Has every key read again before it sends more. Those that are lent out will be when they come back.
  void doubt_all() {
    for (auto& [name, key] : keys_) key.stale = true;
    std::vector<Key*> here{healthy_.begin(), healthy_.end()};
    here.insert(here.end(), retries_.begin(), retries_.end());
    for (const auto& [due, key] : waiting_) here.push_back(key);
    healthy_.clear();
    retries_.clear();
    waiting_.clear();
    for (Key* key : here) give_back(*key);
  }

  void give_back(Key& key) {
    if (std::exchange(key.stale, false)) {
      unload(key);
      key.not_before = key.doubtful() ? at_once + Duration{1} : at_once;  // Healthy keys go first.
    }
    if (!key.loaded.empty()) {
      (key.doubtful() ? retries_ : healthy_).push_back(&key);
    } else if (!key.refs.empty()) {
      waiting_.emplace(std::max(key.not_before, key.unhurried ? at_once + Duration{1} : at_once), &key);
    } else {
      name_bytes_ -= key.name->size();
      auto node = keys_.extract(*key.name);
      if (spare_keys_.size() < max_messages_) spare_keys_.push_back(std::move(node));
    }
  }

  /// Whether keys that need not wait at all have yet to be read.
  [[nodiscard]] bool reads_lag() const { return waiting_.contains(at_once); }
  /// Whether many messages could go, be they loaded or not.
  [[nodiscard]] bool behind() const { return many(loaded_messages_ + reloading_) || reads_lag(); }
  [[nodiscard]] bool empty() const { return keys_.empty(); }
  [[nodiscard]] std::size_t waiting_keys() const { return waiting_.size(); }
  [[nodiscard]] std::size_t loaded_messages() const { return loaded_messages_; }
  [[nodiscard]] std::size_t loaded_bytes() const { return loaded_bytes_; }
  /// An estimate of what the keys cost, their messages aside.
  [[nodiscard]] std::size_t overhead_bytes() const { return keys_.size() * 280 + name_bytes_; }

 private:
  using Keys = std::unordered_map<std::string, Key>;

  /// A route that is at full speed reloads more often than this.
  static constexpr std::chrono::milliseconds quick_reloads{100};
  static constexpr std::size_t catch_up_ratio = 6;

  [[nodiscard]] bool many(std::size_t messages) const { return messages > max_messages_ / 4; }

  /// A key that is new has no messages.
  Key& key_of(const Delivery& message) {
    name_key(message, name_);
    auto entry = keys_.find(name_);
    if (entry != keys_.end()) return entry->second;
    if (spare_keys_.empty()) {
      entry = keys_.try_emplace(name_).first;
    } else {
      spare_keys_.back().key() = name_;
      entry = keys_.insert(std::move(spare_keys_.back())).position;
      spare_keys_.pop_back();
      entry->second.start_next_head();
      entry->second.recalled = entry->second.head_only = entry->second.unhurried = false;
    }
    name_bytes_ += name_.size();
    entry->second.name = &entry->first;
    return entry->second;
  }

  void take_head_from(Key& key, const Row& row, Time now) const {
    key.refused = row.delivery.attempts > 0;
    // However far off the row is due, look again now and then: somebody may have changed it.
    key.not_before = now + std::clamp<std::chrono::microseconds>(row.due_in, {}, max_wait_);
  }

  /// Only one message of a key goes at a time, so a few keys that took all the room would make a slow route.
  [[nodiscard]] std::size_t reload_share(Time now) const {
    std::size_t keys = loaded_keys_;
    for (auto due = waiting_.begin(); due != waiting_.end() && due->first <= now && keys < max_messages_; ++due) ++keys;
    return std::clamp<std::size_t>(max_messages_ / std::max<std::size_t>(keys, 1), 1, 250);
  }

  void load(Key& key, RowList& rows, RowList::iterator row, Time now) {
    if (has_room()) filled_at_ = now;
    if (key.loaded.empty()) ++loaded_keys_;
    ++loaded_messages_;
    loaded_bytes_ += row->bytes;
    key.loaded.splice(key.loaded.end(), rows, row);
  }

  void release(Key& key, RowList::iterator next, RowList::iterator end) {
    constexpr std::size_t max_spare_bytes = 2048;
    while (next != end) {
      const auto row = next++;
      if (key.loaded.size() == 1) --loaded_keys_;
      --loaded_messages_;
      loaded_bytes_ -= row->bytes;
      const bool small = row->delivery.payload.capacity() + row->delivery.headers_json.capacity() <= max_spare_bytes;
      if (small && spare_rows_.size() < 3 * max_messages_) {
        spare_rows_.splice(spare_rows_.begin(), key.loaded, row);
      } else {
        key.loaded.erase(row);
      }
    }
  }

  std::size_t max_messages_;
  std::size_t max_bytes_;
  std::chrono::microseconds max_wait_;

  Keys keys_;
  std::vector<Keys::node_type> spare_keys_;
  RowList spare_rows_;
  std::string name_;
  std::deque<Key*> healthy_;
  std::deque<Key*> retries_;
  std::multimap<Time, Key*> waiting_;
  bool retries_first_ = true;
  bool probe_newest_ = false;
  Load exempt_;
  Time filled_at_ = at_once;
  Time reloaded_at_ = at_once;
  Time catching_up_until_ = at_once;
  std::size_t loaded_keys_ = 0;
  std::size_t loaded_messages_ = 0;
  std::size_t loaded_bytes_ = 0;
  std::size_t reloading_ = 0;
  std::size_t owed_reloads_ = 0;
  std::size_t name_bytes_ = 0;
};

}  // namespace outbox::detail
