#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/options.hpp"
#include "outbox/core/outcome.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/key_queues.hpp"
#include "outbox/schedule/ledger.hpp"
#include "outbox/schedule/outage.hpp"
#include "outbox/schedule/ref_queue.hpp"

namespace outbox::detail {

/// The heads of distinct keys. Their content moves here for the send, and back if they must go again.
struct Batch {
  std::vector<Delivery> messages;
  std::vector<Key*> keys;
};

/// Something that a person may want to hear of.
struct Notice {
  enum class Kind { refused, dead, unanswered, unavailable, recovered };
  Kind kind;
  std::string message_id;
  std::string reason;
  Duration retry_in{};
};

struct Totals {
  std::uint64_t delivered = 0;
  std::uint64_t refused = 0;
  std::uint64_t dead = 0;
};

/// What one publisher is given next, and what its outcomes mean.
class Route {
 public:
  Route(std::size_t index, const RelayOptions& options, Ledger& ledger, std::uint32_t seed)
      : index_{index}, options_{&options}, ledger_{&ledger}, random_{seed}, keys_{options} {}

  [[nodiscard]] Time due() const { return keys_.any_ready() ? outage_.paused_until() : never; }

  Batch next(std::size_t at_most, Time now) {
    Batch batch;
    const std::vector<Key*> keys = outage_.since() ? keys_.take_probe() : keys_.take_ready(at_most);
    batch.messages.reserve(keys.size());
    for (Key* key : keys) {
      Row& head = key->loaded.front();
      if (head.defect.empty()) {
        batch.messages.push_back(std::move(head.delivery));
        batch.keys.push_back(key);
      } else {
        refuse(*key, head.delivery, head.defect, now);
      }
    }
    in_flight_ += batch.keys.size();
    return batch;
  }

  void finish(Batch& batch, std::span<const Outcome> outcomes, Time now) {
    in_flight_ -= batch.keys.size();
    const bool answered = std::ranges::any_of(outcomes, [](const Outcome& outcome) {
      return outcome.kind == Outcome::Kind::delivered || outcome.kind == Outcome::Kind::refused;
    });
    if (answered) {
      if (outage_.since()) notices_.push_back({Notice::Kind::recovered, {}, {}});
      outage_.answered();
    } else if (outcomes.size() == 1) {
      return fail_alone(*batch.keys.front(), batch.messages.front(), printable(outcomes.front().reason), now);
    } else if (!outcomes.empty()) {
      outage_.batch_failed(printable(outcomes.front().reason), now);
      pause(now);
    }
    for (std::size_t i = 0; i < outcomes.size(); ++i) apply(*batch.keys[i], batch.messages[i], outcomes[i], now);
  }

  /// Forgets every message. Nothing may be lent out.
  void clear() {
    keys_ = KeyQueues{*options_};
    backlog_ = {};
    in_flight_ = 0;
  }

  [[nodiscard]] KeyQueues& keys() { return keys_; }
  [[nodiscard]] const KeyQueues& keys() const { return keys_; }
  /// Rows that came while this route was full and another was not. They are read again when there is room.
  [[nodiscard]] RefQueue& backlog() { return backlog_; }
  [[nodiscard]] const RefQueue& backlog() const { return backlog_; }
  [[nodiscard]] bool takes_new_rows() const { return backlog_.empty() && keys_.has_room(); }

  [[nodiscard]] std::size_t in_flight() const { return in_flight_; }
  [[nodiscard]] const Outage& outage() const { return outage_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  std::vector<Notice> take_notices() { return std::exchange(notices_, {}); }

 private:
  void apply(Key& key, Delivery& message, const Outcome& outcome, Time now) {
    if (outcome.kind == Outcome::Kind::refused) return refuse(key, message, outcome.reason, now);
    if (outcome.kind == Outcome::Kind::delivered) {
      ++totals_.delivered;
      ledger_->acknowledge(message, key.loaded.front().bytes, now);
      keys_.drop_head(key);
    } else {
      ++key.suspicion.strikes;
      key.loaded.front().delivery = std::move(message);
    }
    keys_.give_back(key);
  }

  /// The key comes back when the table shows the refusal, and then reads its head again. So a DEAD
  /// message releases its key only once it is DEAD for every relay.
  void refuse(Key& key, const Delivery& message, const std::string& reason, Time now) {
    const int attempts = std::clamp(message.attempts, 0, 1'000'000'000) + 1;
    const bool dead = options_->max_attempts > 0 && attempts >= options_->max_attempts;
    const Duration wait = delay(attempts);
    std::string error = reason.empty() ? "refused without a reason" : printable(reason);
    ++totals_.refused;
    if (dead) ++totals_.dead;
    notices_.push_back({dead ? Notice::Kind::dead : Notice::Kind::refused, message.message_id, error, wait});
    const auto retry_at = dead ? std::nullopt : std::optional{now + wait};
    ledger_->refuse({{message.id, message.message_id}, attempts, std::move(error), retry_at, index_, &key}, now);
    key.refused = true;
    key.suspicion = {};
    keys_.unload(key);
  }

  void fail_alone(Key& key, const Delivery& message, const std::string& reason, Time now) {
    ++key.suspicion.strikes;
    key.not_before = now;
    if (outage_.message_failed(message.id, key.suspicion, reason, now) == Outage::Blame::route) {
      pause(now);
    } else {
      const Duration wait = delay(key.suspicion.strikes);
      key.not_before += wait;
      const auto kind = outage_.since() ? Notice::Kind::unavailable : Notice::Kind::unanswered;
      notices_.push_back({kind, message.message_id, reason, wait});
    }
    // If this key fills the route, no other would ever be read to probe with.
    keys_.unload(key);
    keys_.give_back(key);
  }

  void pause(Time now) {
    const Duration wait = delay(outage_.failures());
    outage_.pause_until(now + wait);
    notices_.push_back({Notice::Kind::unavailable, {}, outage_.reason(), wait});
  }

  Duration delay(int failures) { return options_->retry.delay(failures, std::uniform_real_distribution<>{}(random_)); }

  std::size_t index_;
  const RelayOptions* options_;
  Ledger* ledger_;
  std::minstd_rand random_;
  KeyQueues keys_;
  RefQueue backlog_;
  Outage outage_;
  std::size_t in_flight_ = 0;
  Totals totals_;
  std::vector<Notice> notices_;
};

}  // namespace outbox::detail
