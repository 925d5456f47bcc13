#pragma once
#include <algorithm>
#include <chrono>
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

namespace outbox::detail {

/// Something that a person may want to hear of.
struct Notice {
  enum class Kind { refused, dead, unanswered, unavailable, recovered };
  Kind kind;
  std::string subject;  ///< A message id; for the last two an endpoint, or nothing for the whole route.
  std::string reason;
  Duration retry_in{};
};

struct Totals {
  std::uint64_t delivered = 0;
  std::uint64_t refused = 0;
  std::uint64_t dead = 0;
};

/// The end of a send of a key's head.
struct SendResult {
  Key* key;
  const Outcome* outcome;
  std::uint64_t round;  ///< The outage's, when it was sent.

  [[nodiscard]] bool answered() const {
    return outcome->kind == Outcome::Kind::delivered || outcome->kind == Outcome::Kind::refused;
  }
};

/// What a route's outcomes mean: who is marked, who waits, and for how long.
class Verdicts {
 public:
  /// Where sends `overlap`, a failure amid answers says nothing of the connection, so its key backs off.
  Verdicts(std::size_t route, bool overlap, const RelayOptions& options, KeyQueues& keys, Ledger& ledger,
           std::uint32_t seed)
      : route_{route}, overlap_{overlap}, options_{&options}, keys_{&keys}, ledger_{&ledger}, random_{seed} {}

  /// Takes results that came together from one receiver, whose state is `outage`.
  void judge(std::span<const SendResult> results, Outage& outage, const std::string& endpoint, Time now) {
    std::vector<SendResult> news;  // Failures that no earlier one explains.
    bool answered = false;
    for (const SendResult& result : results) {
      if (result.answered()) {
        answered = true;
        take_answer(*result.key, *result.outcome, now);
        continue;
      }
      ++result.key->suspicion.strikes;
      if (result.outcome->retry_after.count() > 0) outage.hold_until(now + asked_wait(*result.outcome));
      // Where sends overlap none is ever alone, so backing off is what sets a culprit apart from its neighbours.
      if (overlap_ && outage.singles_out(result.key->suspicion)) {
        back_off(result, Notice::Kind::unanswered, head_of(result).message_id, now);
      } else if (result.round == outage.round()) {
        news.push_back(result);
      } else {
        keys_->give_back(*result.key);
      }
    }
    if (answered) {
      if (outage.since()) notices_.push_back({Notice::Kind::recovered, endpoint, {}});
      outage.answered();
      for (const SendResult& result : news) {
        overlap_ ? back_off(result, Notice::Kind::unanswered, head_of(result).message_id, now)
                 : keys_->give_back(*result.key);
      }
    } else if (news.size() == 1) {
      fail_alone(news.front(), outage, endpoint, now);
    } else if (!news.empty()) {
      outage.batch_failed(printable(news.front().outcome->reason), now);
      pause(outage, endpoint, now);
      for (const SendResult& result : news) keys_->give_back(*result.key);
    }
  }

  /// The key stays lent out.
  void deliver(Key& key, Time now) {
    ++totals_.delivered;
    ledger_->acknowledge(key.loaded.front(), now);
    keys_->drop_head(key);
  }

  /// The key comes back when the table shows the refusal, and then reads its head again. So a DEAD
  /// message releases its key only once it is DEAD for every relay.
  void refuse(Key& key, const Outcome& outcome, Time now) {
    const Delivery& message = key.head();
    const int attempts = std::clamp(message.attempts, 0, 1'000'000'000) + 1;
    const bool dead = options_->max_attempts > 0 && attempts >= options_->max_attempts;
    const Duration wait = std::max(delay(attempts), asked_wait(outcome));
    std::string error = outcome.reason.empty() ? "refused without a reason" : printable(outcome.reason);
    ++totals_.refused;
    if (dead) ++totals_.dead;
    notices_.push_back({dead ? Notice::Kind::dead : Notice::Kind::refused, message.message_id, error, wait});
    const auto retry_at = dead ? std::nullopt : std::optional{now + wait};
    ledger_->refuse({key.loaded.front().anchor(), attempts, std::move(error), retry_at, route_, &key}, now);
    key.refused = true;
    key.suspicion = {};
    keys_->unload(key);
  }

  [[nodiscard]] const Totals& totals() const { return totals_; }
  std::vector<Notice> take_notices() { return std::exchange(notices_, {}); }

 private:
  static const Delivery& head_of(const SendResult& result) { return result.key->head(); }

  static Duration asked_wait(const Outcome& outcome) {
    return std::clamp<std::chrono::milliseconds>(outcome.retry_after, {}, std::chrono::days{1});
  }

  void take_answer(Key& key, const Outcome& outcome, Time now) {
    if (outcome.kind == Outcome::Kind::refused) return refuse(key, outcome, now);
    deliver(key, now);
    keys_->give_back(key);
  }

  void fail_alone(const SendResult& result, Outage& outage, const std::string& endpoint, Time now) {
    Key& key = *result.key;
    const std::string reason = printable(result.outcome->reason);
    if (outage.message_failed(key.head().id, key.suspicion, reason, now) == Outage::Blame::route) {
      pause(outage, endpoint, now);
      return set_aside(key, now);
    }
    if (outage.since()) return back_off(result, Notice::Kind::unavailable, endpoint, now);
    back_off(result, Notice::Kind::unanswered, key.head().message_id, now);
  }

  void back_off(const SendResult& result, Notice::Kind kind, const std::string& subject, Time now) {
    const Duration wait = std::max(delay(result.key->suspicion.strikes), asked_wait(*result.outcome));
    notices_.push_back({kind, subject, printable(result.outcome->reason), wait});
    set_aside(*result.key, now + wait);
  }

  /// If this key filled the route, no other would ever be read to probe with.
  void set_aside(Key& key, Time until) {
    key.not_before = until;
    keys_->unload(key);
    keys_->give_back(key);
  }

  void pause(Outage& outage, const std::string& endpoint, Time now) {
    outage.pause_until(now + delay(outage.failures()));
    notices_.push_back({Notice::Kind::unavailable, endpoint, outage.reason(), outage.paused_until() - now});
  }

  Duration delay(int failures) { return options_->retry.delay(failures, std::uniform_real_distribution<>{}(random_)); }

  std::size_t route_;
  bool overlap_;
  const RelayOptions* options_;
  KeyQueues* keys_;
  Ledger* ledger_;
  std::minstd_rand random_;
  Totals totals_;
  std::vector<Notice> notices_;
};

}  // namespace outbox::detail
