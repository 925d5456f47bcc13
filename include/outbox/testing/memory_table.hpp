#pragma once
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "outbox/core/delivery.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/time.hpp"

namespace outbox {
namespace testing {

enum class Status { pending, published, dead };

/// A committed row of a `MemoryStore`.
struct StoredMessage : Delivery {
  Status status = Status::pending;
  std::string last_error;
  std::optional<std::chrono::steady_clock::time_point> next_attempt_at;
  std::chrono::steady_clock::time_point created_at;
  std::chrono::steady_clock::time_point finished_at;  ///< Unless it is pending.
};

}  // namespace testing

namespace detail {

/// The committed state of a `MemoryStore`.
struct MemoryTable {
  struct Scheduled {
    Delivery message;  ///< Its id is the order of scheduling.
    Time due;
  };
  struct StoredReceipt {
    Anchor anchor;
    Receipt ids;
  };
  using InboxKey = std::pair<std::string, std::string>;

  std::mutex mutex;
  std::condition_variable unlocked;
  std::function<Time()> clock;
  Time epoch;  ///< 1970 on that clock, which starts at the real time.
  bool available = true;
  RowId last_id = 0;
  std::map<RowId, testing::StoredMessage> rows;
  std::set<RowId> pending;
  std::deque<StoredReceipt> receipts;
  std::map<std::string, Scheduled, std::less<>> scheduled;
  RowId last_scheduled = 0;
  std::map<InboxKey, Time> inbox;
  /// The inbox keys that open transactions hold, and with no consumer, the scheduled ids.
  std::set<InboxKey> locked;
  bool paused = false;
  std::int64_t commands = 0;
  std::string lease_holder;
  Time lease_expires_at = at_once;

  void add(Delivery message) {
    const RowId id = message.id;
    pending.insert(id);
    static_cast<Delivery&>(rows[id] = {}) = std::move(message);
    rows[id].created_at = clock();
  }

  /// The way in for everything that an outage fails.
  [[nodiscard]] std::unique_lock<std::mutex> reach() {
    std::unique_lock lock{mutex};
    if (!available) throw Error{ErrorKind::connection_lost, "the memory store was made unavailable"};
    return lock;
  }
};

}  // namespace detail
}  // namespace outbox
