#pragma once
#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "outbox/brokers/rabbitmq/confirms.hpp"
#include "outbox/brokers/rabbitmq/connection.hpp"
#include "outbox/core/sender.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail::rabbitmq {

/// Turns what happens on one connection into answers.
///
/// The broker rejects a body that is too large or a forbidden routing key by closing the channel, without saying
/// which message it was, and the fate of the others is then unknown. So besides the main channel there is one for
/// trials, which carries one message at a time: those that might be rejected, and those caught in a closing.
class Session {
 public:
  Session(const Settings& settings, const std::stop_token& stop)
      : name_{settings.name()}, exchange_{settings.exchange}, timeout_{settings.timeout}, connection_{settings, stop} {
    const auto interruptible = socket().cut_on(stop);
    for (const amqp_channel_t channel : {main_channel, trial_channel}) connection_.open_with_confirms(channel);
  }

  [[nodiscard]] const SocketSwitch& socket() const { return connection_.socket(); }
  [[nodiscard]] bool idle() const { return trials_.empty() && main().empty() && trial().empty(); }

  void send(std::span<Delivery* const> messages, std::vector<Answer>& answers) {
    if (messages.size() > 1) connection_.cork(true);
    for (const Delivery* message : messages) {
      if (auto why = obstacle(*message, connection_.frame_bytes())) {
        answers.push_back({message, Outcome::refused(std::move(*why))});
      } else if (blocked_) {
        answers.push_back({message, *blocked_});
      } else if (risky(*message)) {
        trials_.push_back(message);
      } else {
        publish(main_channel, *message);
      }
    }
    if (messages.size() > 1) connection_.cork(false);
  }

  /// Takes in all that has arrived, without waiting.
  void receive(std::vector<Answer>& answers) {
    for (;;) {
      if (trial().empty() && !trials_.empty()) {
        publish(trial_channel, *trials_.front());
        trials_.pop_front();
      }
      const auto frame = connection_.receive();
      if (!frame) return expire(answers);
      if (frame->frame_type == AMQP_FRAME_METHOD) take_method(frame->channel, frame->payload.method, answers);
      if (frame->frame_type == AMQP_FRAME_HEADER) {
        const auto& properties = *static_cast<const amqp_basic_properties_t*>(frame->payload.properties.decoded);
        Channel& channel = channel_of(frame->channel);
        channel.confirms.returned(text_of(properties.message_id), channel.returning);
      }
    }
  }

 private:
  static constexpr amqp_channel_t main_channel = 1;
  static constexpr amqp_channel_t trial_channel = 2;

  struct Channel {
    Confirms confirms;
    std::string returning;  ///< The routing key of the return whose properties come next.
  };

  static Time now() { return std::chrono::steady_clock::now(); }
  Channel& channel_of(amqp_channel_t number) { return channels_.at(number - 1U); }
  [[nodiscard]] const Confirms& main() const { return channels_.front().confirms; }
  [[nodiscard]] const Confirms& trial() const { return channels_.back().confirms; }

  [[nodiscard]] bool risky(const Delivery& message) const {
    return message.payload.size() > safe_bytes_ || (!forbidden_.empty() && forbidden_.contains(message.destination));
  }

  void publish(amqp_channel_t channel, const Delivery& message) {
    connection_.publish(channel, message);
    channel_of(channel).confirms.sent(message, now());
  }

  void take_method(amqp_channel_t channel, const amqp_method_t& method, std::vector<Answer>& answers) {
    if (method.id == AMQP_BASIC_ACK_METHOD) {
      const auto& ack = *static_cast<const amqp_basic_ack_t*>(method.decoded);
      confirm(channel, ack.delivery_tag, ack.multiple != 0, Outcome::delivered(), answers);
    } else if (method.id == AMQP_BASIC_NACK_METHOD) {
      const auto& nack = *static_cast<const amqp_basic_nack_t*>(method.decoded);
      const Outcome refusal = Outcome::refused(name_ + " answered with a nack: a queue is full or has failed");
      confirm(channel, nack.delivery_tag, nack.multiple != 0, refusal, answers);
    } else if (method.id == AMQP_BASIC_RETURN_METHOD) {
      channel_of(channel).returning = text_of(static_cast<const amqp_basic_return_t*>(method.decoded)->routing_key);
    } else if (method.id == AMQP_CHANNEL_CLOSE_METHOD) {
      reopen(channel, method, answers);
    } else if (method.id == AMQP_CONNECTION_BLOCKED_METHOD) {
      block(text_of(static_cast<const amqp_connection_blocked_t*>(method.decoded)->reason), answers);
    } else if (method.id == AMQP_CONNECTION_UNBLOCKED_METHOD) {
      blocked_.reset();
    }
  }

  void confirm(amqp_channel_t channel, std::uint64_t tag, bool multiple, const Outcome& outcome,
               std::vector<Answer>& answers) {
    confirmed_at_ = now();
    for (const auto& [message, returned] : channel_of(channel).confirms.settle(tag, multiple)) {
      answers.push_back({message, returned ? unroutable(*message) : outcome});
      if (channel == trial_channel) acquit(*message);
    }
  }

  [[nodiscard]] Outcome unroutable(const Delivery& message) const {
    return Outcome::refused(name_ + " has no queue bound to '" + message.destination + "' on the exchange '" +
                            exchange_ + "'");
  }

  /// The channel survived this message, so those like it need no trial.
  void acquit(const Delivery& passed) {
    safe_bytes_ = std::max(safe_bytes_, passed.payload.size());
    forbidden_.erase(passed.destination);
    std::erase_if(trials_, [&](const Delivery* message) {
      if (message->destination != passed.destination || risky(*message)) return false;
      publish(main_channel, *message);
      return true;
    });
  }

  void reopen(amqp_channel_t channel, const amqp_method_t& method, std::vector<Answer>& answers) {
    const auto& close = *static_cast<const amqp_channel_close_t*>(method.decoded);
    const std::string why = text_of(close.reply_text);
    const bool forbidden_topic = close.reply_code == AMQP_ACCESS_REFUSED && why.contains("access to topic");
    // A missing or forbidden exchange is no message's fault.
    if (!forbidden_topic && close.reply_code != AMQP_PRECONDITION_FAILED) connection_.fail(method);

    for (const Delivery* message : std::exchange(channel_of(channel), {}).confirms.give_up(never)) {
      if (channel == main_channel || trial_in_doubt_) {
        trials_.push_back(message);
        continue;
      }
      answers.push_back({message, Outcome::refused(name_ + " answered: " + why)});
      // Its retries will be trials too.
      if (forbidden_.size() >= 10'000) forbidden_.clear();
      if (forbidden_topic) forbidden_.insert(message->destination);
      if (!forbidden_topic) safe_bytes_ = std::min(safe_bytes_, std::max<std::size_t>(message->payload.size(), 1) - 1);
    }
    if (channel == trial_channel) trial_in_doubt_ = false;
    // The limit is lower than was thought. Trials will raise it again.
    if (channel == main_channel && !forbidden_topic) safe_bytes_ = 0;
    connection_.agree_to_close(channel);
    connection_.open_with_confirms(channel);
  }

  /// The connection is kept: the broker would not see it close, and each new one would leave another copy behind.
  void block(const std::string& reason, std::vector<Answer>& answers) {
    const Outcome outcome = Outcome::unavailable(name_ + " blocks publishers: " + reason);
    blocked_ = outcome;
    trial_in_doubt_ = trial_in_doubt_ || !trial().empty();
    for (Channel& channel : channels_) {
      for (const Delivery* message : channel.confirms.give_up(never)) answers.push_back({message, outcome});
    }
    for (const Delivery* message : std::exchange(trials_, {})) answers.push_back({message, outcome});
  }

  void expire(std::vector<Answer>& answers) {
    const Time limit = now() - timeout_;
    if (main().oldest() > limit && trial().oldest() > limit) return;
    const std::string why = name_ + " did not confirm within " + in_words(timeout_);
    // If others were confirmed meanwhile, one queue is in trouble and the connection is not.
    if (confirmed_at_ <= main().oldest() || trial().oldest() <= limit) throw Error{ErrorKind::connection_lost, why};
    for (const Delivery* message : channel_of(main_channel).confirms.give_up(limit)) {
      answers.push_back({message, Outcome::unavailable(why)});
    }
  }

  std::string name_;
  std::string exchange_;
  std::chrono::milliseconds timeout_;
  Connection connection_;
  std::array<Channel, 2> channels_;
  std::deque<const Delivery*> trials_;
  bool trial_in_doubt_ = false;  ///< A trial was given up, and may yet close the channel under the next.
  std::size_t safe_bytes_ = std::size_t{64} << 10U;
  std::unordered_set<std::string> forbidden_;
  std::optional<Outcome> blocked_;
  Time confirmed_at_ = at_once;
};

}  // namespace outbox::detail::rabbitmq
