#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "outbox/core/options.hpp"
#include "outbox/core/sender.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/key.hpp"
#include "outbox/schedule/key_queues.hpp"
#include "outbox/schedule/outage.hpp"

namespace outbox::detail {

/// One of a route's many receivers, such as a customer's URL.
struct Endpoint {
  const std::string* name = nullptr;
  Outage outage;
  Load in_flight;
  /// Starts small and grows with each answer, so that a receiver that hangs ties up few connections.
  std::size_t window = 0;
  std::list<Key*> loaded;  ///< Keys that wait for their turn here.
  std::list<Key*> shed;    ///< More of them, behind those, that gave up their content.
  bool runnable = false;
  std::optional<std::multimap<Time, Endpoint*>::iterator> alarm;
  std::size_t recalled = 0;  ///< How many shed keys were last asked for, if none has come back yet.
  Time recall_at = at_once;
  std::size_t appetite = 0;  ///< How many were last asked for, and when.
  Time fed_at = at_once;
  Time last_failure = at_once;
};

/// Queues a route's keys by endpoint, so that one that is down or slow takes neither the memory nor the
/// connections of the others. The keys here are lent by the route's `KeyQueues`.
class Endpoints {
 public:
  static constexpr std::size_t first_window = 4;

  Endpoints(KeyQueues& keys, SendLimits limits, const RelayOptions& options)
      : keys_{&keys},
        max_window_{limits.per_endpoint},
        max_recalled_{options.max_batch_messages},
        max_bytes_each_{options.max_batch_bytes},
        max_in_flight_{limits.in_flight, 16 * options.max_batch_bytes},
        memory_{2 * options.retry.cap} {}

  void place(Key& key, std::string name, Time now) {
    const auto [entry, created] = endpoints_.try_emplace(std::move(name));
    Endpoint& endpoint = entry->second;
    if (created) {
      endpoint.name = &entry->first;
      // It may have been here before, and answered since a key that now comes back last failed.
      endpoint.outage = Outage{answers_};
      endpoint.window = std::min(first_window, max_window_);
    }
    const bool recalled = std::exchange(key.recalled, false);
    if (recalled) {
      endpoint.recalled = 0;
      endpoint.recall_at = at_once;
    }
    // A key that has not failed makes the better probe.
    const bool first = endpoint.outage.since() && !key.doubtful();
    const bool keeps_content = recalled || endpoint.shed.empty();
    if (!keeps_content) keys_->unload(key);
    key.head_only = !endpoint.shed.empty();
    key.unhurried = endpoint.loaded.size() + endpoint.shed.size() > 4 * endpoint.window;
    std::list<Key*>& queue = keeps_content ? endpoint.loaded : endpoint.shed;
    queue.insert(first ? queue.begin() : queue.end(), &key);
    review(endpoint, now);
  }

  [[nodiscard]] bool any_runnable() const { return !runnable_.empty(); }
  [[nodiscard]] Time alarm_due() const { return alarms_.empty() ? never : alarms_.begin()->first; }

  void ring_alarms(Time now) {
    while (alarm_due() <= now) review(*alarms_.begin()->second, now);
  }

  /// The next key to send, if any. The endpoints take turns.
  std::pair<Key*, Endpoint*> take(Time now) {
    while (!runnable_.empty()) {
      Endpoint& endpoint = *runnable_.front();
      runnable_.pop_front();
      endpoint.runnable = false;
      Key* key = nullptr;
      if (!endpoint.loaded.empty() && has_slot(endpoint)) {
        key = endpoint.loaded.front();
        endpoint.loaded.pop_front();
        const Load head{1, key->loaded.front().bytes};
        endpoint.in_flight.add(head);
        in_flight_.add(head);
        keys_->exempt(in_flight_);
      }
      review(endpoint, now);
      if (key != nullptr) return {key, &endpoint};
    }
    return {};
  }

  /// Its sends that have ended, and how many of them were answered. The endpoint may be gone afterwards.
  void finish(Endpoint& endpoint, Load ended, std::size_t answered, Time now) {
    endpoint.in_flight.remove(ended);
    in_flight_.remove(ended);
    keys_->exempt(in_flight_);
    answers_ += answered;
    if (answered > 0) answered_at_ = now;
    const std::size_t failed = ended.messages - answered;
    const std::size_t window = failed > 0 ? std::max(endpoint.window / 2, first_window) : endpoint.window + answered;
    endpoint.window = std::min(window, max_window_);
    if (failed > 0) endpoint.last_failure = now;
    review(endpoint, now);
  }

  /// Frees the content of the keys that queue behind a busy endpoint.
  void shed_busy() {
    for (auto& [name, endpoint] : endpoints_) {
      if (!has_slot(endpoint)) shed(endpoint);
    }
  }

  /// Has every key read again, and every endpoint that is down tried again.
  void recheck() {
    for (auto& [name, endpoint] : endpoints_) {
      shed(endpoint);
      endpoint.outage.pause_until(at_once);
      set_alarm(endpoint, at_once);
    }
  }

  /// Forgets the keys, but not who is down.
  void clear() {
    runnable_.clear();
    in_flight_ = {};
    for (auto& [name, endpoint] : endpoints_) {
      endpoint.loaded.clear();
      endpoint.shed.clear();
      endpoint.in_flight = {};
      endpoint.runnable = false;
      set_alarm(endpoint, at_once);
    }
  }

  [[nodiscard]] const std::map<std::string, Endpoint>& all() const { return endpoints_; }
  /// When any of them last did.
  [[nodiscard]] Time answered_at() const { return answered_at_; }
  [[nodiscard]] std::size_t overhead_bytes() const { return endpoints_.size() * 600; }

 private:
  static constexpr std::chrono::milliseconds second_look{100};

  /// The last quarter of the connections is kept for endpoints that have nothing in flight, and that of the bytes
  /// for small messages too.
  [[nodiscard]] bool crowded() const {
    return heavy() || in_flight_.messages >= max_in_flight_.messages - max_in_flight_.messages / 4;
  }
  [[nodiscard]] bool heavy() const { return in_flight_.bytes >= max_in_flight_.bytes - max_in_flight_.bytes / 4; }

  [[nodiscard]] bool has_slot(const Endpoint& endpoint) const {
    const auto [messages, bytes] = endpoint.in_flight;
    if (messages > 0)
      return messages < endpoint.outage.window(endpoint.window) && bytes < max_bytes_each_ && !crowded();
    const std::list<Key*>& queue = endpoint.loaded.empty() ? endpoint.shed : endpoint.loaded;
    const std::size_t small = max_in_flight_.bytes / 4 / max_in_flight_.messages;
    return !heavy() || queue.empty() || queue.front()->head_bytes() <= small;
  }

  /// Decides what the endpoint does next, after any change to it.
  void review(Endpoint& endpoint, Time now) {
    set_alarm(endpoint, never);
    if (endpoint.outage.paused_until() > now) {
      shed(endpoint);
      return set_alarm(endpoint, endpoint.outage.paused_until());
    }
    if (endpoint.runnable) return;
    if (!has_slot(endpoint)) {
      if (endpoint.in_flight.messages == 0) shed(endpoint);
      return set_alarm(endpoint, crowded() ? now + second_look : never);
    }
    if (!endpoint.loaded.empty()) {
      endpoint.runnable = true;
      return runnable_.push_back(&endpoint);
    }
    if (!endpoint.shed.empty()) return recall(endpoint, now);
    if (endpoint.in_flight.messages > 0) return;
    if (endpoint.outage.since() && endpoint.last_failure + memory_ > now) {
      return set_alarm(endpoint, endpoint.last_failure + memory_);
    }
    endpoints_.erase(endpoints_.find(*endpoint.name));
  }

  void shed(Endpoint& endpoint) {
    for (Key* key : endpoint.loaded) {
      keys_->unload(*key);
      key->head_only = true;
    }
    endpoint.shed.splice(endpoint.shed.begin(), endpoint.loaded);
  }

  /// Has a few shed keys read again. They may never come back, because their rows are gone or their destination
  /// has moved, so after a while twice as many are asked for. So they are if the last were soon used up, until an
  /// endpoint that is quick again has none shed.
  void recall(Endpoint& endpoint, Time now) {
    if (endpoint.recall_at > now) return set_alarm(endpoint, endpoint.recall_at);
    if (endpoint.recalled == 0 || !keys_->reads_lag()) {
      const std::size_t one_read = std::min(max_recalled_, max_bytes_each_ / (1 + endpoint.shed.front()->head_bytes()));
      const std::size_t more = now < endpoint.fed_at + second_look ? std::min(2 * endpoint.appetite, one_read) : 0;
      endpoint.appetite = endpoint.outage.window(std::max(4 * endpoint.window, more));
      endpoint.fed_at = now;
      endpoint.recalled = std::min(std::max(endpoint.appetite, 2 * endpoint.recalled), endpoint.shed.size());
      for (std::size_t i = 0; i < endpoint.recalled; ++i, endpoint.shed.pop_front()) {
        Key& key = *endpoint.shed.front();
        key.recalled = true;
        key.unhurried = false;
        key.not_before = at_once;
        keys_->give_back(key);
      }
    }
    endpoint.recall_at = now + second_look;
    set_alarm(endpoint, endpoint.recall_at);
  }

  void set_alarm(Endpoint& endpoint, Time time) {
    if (endpoint.alarm) alarms_.erase(*endpoint.alarm);
    endpoint.alarm.reset();
    if (time != never) endpoint.alarm = alarms_.emplace(time, &endpoint);
  }

  KeyQueues* keys_;
  std::size_t max_window_;
  std::size_t max_recalled_;
  std::size_t max_bytes_each_;
  Load max_in_flight_;
  Duration memory_;  ///< How long the outage of an endpoint with no messages is remembered.
  Load in_flight_;
  std::uint64_t answers_ = 0;
  Time answered_at_ = at_once;
  std::map<std::string, Endpoint> endpoints_;
  std::deque<Endpoint*> runnable_;
  std::multimap<Time, Endpoint*> alarms_;
};

}  // namespace outbox::detail
