#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "outbox/core/store.hpp"
#include "outbox/operate/adopt.hpp"
#include "outbox/operate/browse.hpp"
#include "outbox/operate/change.hpp"
#include "outbox/operate/doctor.hpp"
#include "outbox/operate/status.hpp"
#include "outbox/sql/backend.hpp"

namespace outbox {

/// Looks at an outbox and mends it: all that `outboxctl` and the dashboard do. It needs no relay in this process, and
/// one that runs anywhere obeys a change within about a second. Calls throw `Error`. They may come from any thread,
/// and take turns on one connection.
class Operations {
 public:
  /// Connects only when used. `stop` ends any call at once, for good.
  explicit Operations(Store store, std::stop_token stop = {})
      : store_{std::move(store)},
        backend_{dynamic_cast<const detail::SqlBackend*>(&store_.backend())},
        stop_{std::move(stop)} {
    detail::require_option(backend_ != nullptr, "operations need a store on a database; a MemoryStore has messages()");
  }

  OutboxStatus status(const HealthOptions& options = {}) {
    return use([&](const Context& at) { return detail::status(at, options); });
  }
  MessagePage list(const Filter& filter = {}, const PageRequest& page = {}) {
    return use([&](const Context& at) { return detail::list(at, filter, page); });
  }
  /// The keys that have been blocked the longest.
  std::vector<BlockedKey> blocked(std::size_t limit = 50) {
    return use([&](const Context& at) { return detail::blocked(at, limit); });
  }
  /// The newest row that matches, whole.
  std::optional<MessageRow> show(const Filter& filter) {
    return use([&](const Context& at) { return detail::show(at, filter); });
  }

  /// Tries messages now that wait after a refusal, or are DEAD. Those start their attempts anew, in no order.
  Extent retry(const Filter& filter, const ChangeOptions& options = {}) {
    require_status(filter, {MessageStatus::pending, MessageStatus::dead},
                   "retry is for pending and dead messages; replay sends published ones again");
    use([](const Context& at) { detail::require_no_debezium(at, "retry"); });
    std::vector<detail::Change> changes;
    if (filter.status != MessageStatus::dead) {
      changes.push_back(
          {with(filter, MessageStatus::pending), "next_attempt_at = " + std::string{backend_->sql().now}});
      changes.back().filter.refused = true;
    }
    if (filter.status != MessageStatus::pending) changes.push_back({with(filter, MessageStatus::dead), pending_again});
    return apply(changes, options);
  }

  /// Turns pending messages DEAD, which releases their keys. One that is on its way may still arrive.
  Extent skip(const Filter& filter, const ChangeOptions& options = {}) {
    require_status(filter, {MessageStatus::pending}, "only a pending message can be skipped");
    return apply({{with(filter, MessageStatus::pending), "status = 'DEAD', next_attempt_at = NULL"}}, options);
  }

  /// Sends published messages again, under the same ids.
  Extent replay(const Filter& filter, const ChangeOptions& options = {}) {
    require_status(filter, {MessageStatus::published}, "replay is for published messages; retry takes the others");
    use([](const Context& at) { detail::require_no_debezium(at, "replay"); });
    return apply({{with(filter, MessageStatus::published), pending_again}}, options);
  }

  /// Deletes rows: published ones, unless the filter names another status.
  Extent purge(const Filter& filter, const ChangeOptions& options = {}) {
    return apply({{with(filter, filter.status.value_or(MessageStatus::published)), ""}}, options);
  }

  /// For every relay of the table, until `resume`. Writers go on, and sends that are under way finish.
  void pause() {
    use([](const Context& at) {
      detail::require_no_debezium(at, "pause");
      at.announce(", paused = 1");
    });
  }
  void resume() {
    use([](const Context& at) { at.announce(", paused = 0"); });
  }

  /// Brings the pending rows of a hand-made outbox table over. It may be repeated while that table's writers run.
  Adoption adopt(const AdoptOptions& options, const AdoptRun& run = {}) {
    return use([&](const Context& at) { return detail::Adopter{at, options}.run(run); });
  }

  /// Checks the schema, this account's grants and the server's settings. Each publisher has a `doctor` of its own.
  std::vector<Finding> doctor() { return detail::doctor({*backend_->open(stop_), backend_->sql(), backend_->table()}); }

 private:
  using Context = detail::Context;
  static constexpr const char* pending_again =
      "status = 'PENDING', attempts = 0, next_attempt_at = NULL, published_at = NULL";

  static Filter with(Filter filter, MessageStatus status) {
    filter.status = status;
    return filter;
  }

  static void require_status(const Filter& filter, std::initializer_list<MessageStatus> allowed,
                             const char* complaint) {
    detail::require_option(!filter.status || std::ranges::contains(allowed, *filter.status), complaint);
  }

  Extent apply(const std::vector<detail::Change>& changes, const ChangeOptions& options) {
    return use([&](const Context& at) { return detail::apply(at, changes, options); });
  }

  template <class Call>
  std::invoke_result_t<Call, const Context&> use(const Call& call) {
    const std::scoped_lock lock{mutex_};
    // Servers close idle connections, and a change cannot simply be tried again.
    if (std::chrono::steady_clock::now() > fresh_until_) check_connection();
    try {
      if (!db_) {
        db_ = backend_->open(stop_);
        detail::Migrator{*db_, backend_->sql(), backend_->table()}.verify();
      }
      fresh_until_ = std::chrono::steady_clock::now() + std::chrono::milliseconds{500};
      return call({*db_, backend_->sql(), backend_->table()});
    } catch (...) {
      db_.reset();
      throw;
    }
  }

  void check_connection() {
    try {
      if (db_) db_->query_anywhere("SELECT 1", [](detail::SqlRow /*row*/) {});
    } catch (const Error&) {
      db_.reset();
    }
  }

  Store store_;
  const detail::SqlBackend* backend_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::unique_ptr<detail::SqlConnection> db_;
  detail::Time fresh_until_;
};

}  // namespace outbox
