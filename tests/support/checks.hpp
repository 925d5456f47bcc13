#pragma once
#include <gtest/gtest.h>
#include <random>

#include <mutex>
#include <outbox/testing.hpp>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "support/audit.hpp"
#include "support/waiting.hpp"

namespace support {

using outbox::Delivery;
using outbox::ErrorKind;
using outbox::Message;
using outbox::Outcome;
using Texts = std::vector<std::string>;

inline testing::AssertionResult has(std::string_view text, std::string_view part) {
  if (text.contains(part)) return testing::AssertionSuccess() << text;
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

/// Whether `action` throws an `outbox::Error` of that kind, with those words and without the tests' passwords.
template <class Action>
testing::AssertionResult fails(ErrorKind kind, std::string_view words, const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const outbox::Error& error) {
    if (error.kind() != kind) return testing::AssertionFailure() << "another kind of error: " << error.what();
    if (has(error.what(), "s3cret")) return testing::AssertionFailure() << "a secret shows: " << error.what();
    return has(error.what(), words);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline Message order(outbox::AggregateId key, outbox::Payload payload) {
  return {.aggregate_type = "Order", .aggregate_id = std::move(key), .payload = std::move(payload)};
}

/// Payloads "1", "2" and so on, dealt out to `keys` keys in turn.
inline std::vector<Message> numbered(int count, int keys, const std::string& key_prefix = "") {
  std::vector<Message> messages;
  messages.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i)
    messages.push_back(order(key_prefix + std::to_string(i % keys), std::to_string(i + 1)));
  return messages;
}

inline std::string noise(std::size_t size) {
  std::mt19937 random{static_cast<unsigned>(size)};
  std::string block(std::min<std::size_t>(size, 65'521), ' ');
  for (char& c : block) c = static_cast<char>(random());
  std::string bytes;
  while (bytes.size() < size) bytes += block;
  return bytes.substr(0, size);
}

template <class Messages>
Texts payloads(const Messages& messages) {
  Texts texts;
  for (const Message& message : messages) texts.push_back(message.payload);
  return texts;
}

/// Refuses the messages whose payload starts with "bad".
inline Outcome refuse_bad(const Delivery& message) {
  return message.payload.starts_with("bad") ? Outcome::refused("it is bad") : Outcome::delivered();
}

/// Every message arrived, in key order, at most `repeats` times too often in all.
inline testing::AssertionResult all_in_order(const std::vector<Delivery>& arrivals, std::size_t count,
                                             std::size_t repeats = 0) {
  const Audit audit{arrivals};
  if (audit.distinct == count && audit.out_of_order == 0 && audit.repeats <= repeats)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << audit.distinct << " of " << count << " arrived, " << audit.out_of_order
                                     << " out of order, with " << audit.repeats << " repeats";
}

/// A batch publisher made of a function.
struct Batched {
  std::function<std::vector<Outcome>(std::span<const Delivery>)> answer;

  [[nodiscard]] std::vector<Outcome> publish_batch(std::span<const Delivery> batch,
                                                   const std::stop_token& /*stop*/) const {
    return answer(batch);
  }
};

class Log {
 public:
  outbox::Logger logger() {
    return [this](outbox::LogLevel /*level*/, std::string_view line) {
      const std::scoped_lock lock{mutex_};
      (text_ += line) += '\n';
    };
  }

  std::string text() const {
    const std::scoped_lock lock{mutex_};
    return text_;
  }
  std::ptrdiff_t lines() const { return std::ranges::count(text(), '\n'); }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

}  // namespace support
