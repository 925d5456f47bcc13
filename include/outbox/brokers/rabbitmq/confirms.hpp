#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/sender.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail::rabbitmq {

/// The messages on one channel that the broker has yet to confirm.
class Confirms {
 public:
  struct Confirmed {
    const Delivery* message;
    bool returned;
  };

  [[nodiscard]] bool empty() const { return open_.empty(); }
  [[nodiscard]] Time oldest() const { return open_.empty() ? never : open_.begin()->second.sent_at; }

  void sent(const Delivery& message, Time now) { open_.emplace_hint(open_.end(), next_tag_++, Open{&message, now}); }

  /// A return comes before its confirm and has no tag. Callers may reuse an id, so it counts against every message
  /// with that id and destination that was sent by now: a needless retry is better than a loss.
  void returned(const std::string& message_id, const std::string& destination) {
    if (returned_.size() > 2 * open_.size()) {
      const std::uint64_t lowest = open_.empty() ? next_tag_ : open_.begin()->first;
      std::erase_if(returned_, [&](const auto& entry) { return entry.second <= lowest; });
    }
    returned_[{message_id, destination}] = next_tag_;
  }

  /// Tags may come in any order, and a `multiple` one covers all before it.
  std::vector<Confirmed> settle(std::uint64_t tag, bool multiple) {
    std::vector<Confirmed> confirmed;
    const auto end = open_.upper_bound(tag);
    for (auto entry = multiple ? open_.begin() : open_.lower_bound(tag); entry != end; entry = open_.erase(entry)) {
      confirmed.push_back({entry->second.message, was_returned(entry->first, *entry->second.message)});
    }
    if (open_.empty()) returned_.clear();
    return confirmed;
  }

  /// Stops waiting for what was sent by `time`.
  std::vector<const Delivery*> give_up(Time time) {
    std::vector<const Delivery*> messages;
    for (; !open_.empty() && oldest() <= time; open_.erase(open_.begin()))
      messages.push_back(open_.begin()->second.message);
    return messages;
  }

 private:
  struct Open {
    const Delivery* message;
    Time sent_at;
  };

  [[nodiscard]] bool was_returned(std::uint64_t tag, const Delivery& message) const {
    if (returned_.empty()) return false;
    const auto entry = returned_.find({message.message_id, message.destination});
    return entry != returned_.end() && tag < entry->second;
  }

  std::uint64_t next_tag_ = 1;
  std::map<std::uint64_t, Open> open_;
  /// The first tag that each return cannot be about.
  std::map<std::pair<std::string, std::string>, std::uint64_t> returned_;
};

}  // namespace outbox::detail::rabbitmq
