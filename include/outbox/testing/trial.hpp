#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "outbox/relay/relay.hpp"
#include "outbox/testing/memory_connection.hpp"
#include "outbox/testing/memory_store.hpp"
#include "outbox/testing/subject.hpp"
#include "outbox/write/transaction.hpp"

namespace outbox::detail {

/// What one conformance check works with: a real relay between a table in memory and the subject's broker.
/// Whatever finds a fault throws.
class Trial {
 public:
  enum class Repeats { forbidden, allowed };

  explicit Trial(const testing::Subject& subject) : subject_{&subject} {}

  [[nodiscard]] const testing::Subject& subject() const { return *subject_; }
  [[nodiscard]] const testing::MemoryStore& store() const { return store_; }

  static void require(bool holds, const std::string& fault) {
    if (!holds) throw std::runtime_error{fault};
  }

  void start(std::chrono::milliseconds timeout = std::chrono::seconds{30}) {
    RelayOptions options{.retry = {.initial = std::chrono::milliseconds{50}, .cap = std::chrono::milliseconds{500}},
                         .stop_deadline = std::chrono::seconds{1}};
    options.log = [this](LogLevel level, std::string_view line) {
      const std::scoped_lock lock{mutex_};
      if (level != LogLevel::info) last_warning_ = line;
    };
    relay_.emplace(store_, subject_->publisher(timeout), std::move(options)).start();
  }
  void stop() { relay_.reset(); }

  [[nodiscard]] Message message(std::string key, std::string payload, std::size_t destination = 0) const {
    return {.aggregate_type = "Check",
            .aggregate_id = std::move(key),
            .event_type = "Checked",
            .payload = std::move(payload),
            .destination = subject_->destinations.at(destination)};
  }

  void write(const std::vector<Message>& messages) const {
    testing::MemoryConnection connection{store_};
    Transaction transaction{&connection};
    transaction.write(messages);
    transaction.commit();
  }

  /// Spread over both destinations and over `keys` keys, one of which is the empty key.
  void write_numbered(std::size_t count, std::size_t keys) const {
    std::vector<Message> messages;
    messages.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      messages.push_back(message(i % keys == 0 ? "" : std::to_string(i % keys), std::to_string(i), i % keys % 2));
    }
    write(messages);
  }

  template <class Condition>
  void await(const std::string& what, Condition condition) const {
    const auto deadline = std::chrono::steady_clock::now() + subject_->patience;
    for (; !condition(); std::this_thread::sleep_for(std::chrono::milliseconds{5})) {
      require(std::chrono::steady_clock::now() < deadline,
              "waited in vain for " + what + ". The last warning: " + last_warning());
    }
  }
  void await_delivery() const {
    await("every message to be delivered", [&] { return store_.pending() == 0; });
  }
  void await_outage() const {
    await("an unavailable outcome", [&] {
      return relay_ && std::ranges::any_of(relay_->stats().routes,
                                           [](const RouteStats& route) { return route.unavailable_for.has_value(); });
    });
  }

  [[nodiscard]] std::string last_warning() const {
    const std::scoped_lock lock{mutex_};
    return last_warning_;
  }

  /// Every PUBLISHED row has arrived whole, in key order, with no attempt charged.
  void audit(Repeats repeats) const {
    std::map<std::string, testing::StoredMessage> rows;
    for (auto& row : store_.messages()) {
      if (row.status != testing::Status::published) continue;
      require(row.attempts == 0, "a sound message was refused: " + row.last_error);
      rows.emplace(row.message_id, row);
    }
    std::size_t arrived = 0;
    for (const std::string& destination : subject_->destinations) arrived += audit(destination, rows, repeats);
    require(arrived == rows.size(), std::to_string(rows.size() - arrived) + " of " + std::to_string(rows.size()) +
                                        " messages were reported delivered, but have not arrived under their ids");
  }

 private:
  [[nodiscard]] std::size_t audit(const std::string& destination,
                                  const std::map<std::string, testing::StoredMessage>& rows, Repeats repeats) const {
    std::set<RowId> seen;
    std::map<std::string, RowId> last_of_key;
    for (const Message& arrival : subject_->read(destination)) {
      const auto found = rows.find(arrival.message_id);
      if (found == rows.end()) continue;  // From another check.
      const testing::StoredMessage& row = found->second;
      require(row.destination == destination, "a message arrived at another destination than its own");
      require(arrival.payload == row.payload,
              "a payload of " + std::to_string(row.payload.size()) + " bytes arrived changed");
      for (const auto& [name, value] : row.headers) {
        const auto header = arrival.headers.find(name);
        require(header != arrival.headers.end() && header->second == value,
                "the header '" + name + "' is missing or changed");
      }
      if (!seen.insert(row.id).second) {
        require(repeats == Repeats::allowed, "a message arrived twice, though nothing failed");
      } else if (!row.aggregate_id.empty()) {
        require(std::exchange(last_of_key[row.aggregate_id], row.id) < row.id, "a key's messages arrived out of order");
      }
    }
    return seen.size();
  }

  const testing::Subject* subject_;
  testing::MemoryStore store_;
  mutable std::mutex mutex_;
  std::string last_warning_;
  std::optional<Relay<AnyPublisher>> relay_;
};

}  // namespace outbox::detail
