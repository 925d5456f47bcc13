#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/report.hpp"
#include "outbox/operate/context.hpp"
#include "outbox/operate/receipts.hpp"
#include "outbox/operate/words.hpp"

namespace outbox {

struct HealthOptions {
  /// A message that has been pending, or due, for this long is a problem.
  std::chrono::milliseconds stall_after = std::chrono::minutes{1};
};

/// The state of one outbox. It comes from the database, so it is the same in every process.
struct OutboxStatus {
  enum class Deliverer { none, relay, debezium };

  std::uint64_t pending = 0;  ///< Not yet acknowledged by the broker, or a moment ago.
  std::uint64_t dead = 0;
  std::uint64_t scheduled = 0;
  std::uint64_t blocked_keys = 0;  ///< Those whose first message has been refused.
  std::optional<Seconds> oldest_pending_age;
  bool paused = false;

  Deliverer deliverer = Deliverer::none;  ///< `debezium` while `confirm` runs and no relay does.
  std::string lease_holder;
  /// These three are as the deliverer last reported them, which it does about every 3 s.
  double messages_per_second = 0;
  std::optional<RecentLatency> latency;
  std::vector<RouteState> routes;

  std::vector<std::string> problems;  ///< A sentence each, the gravest first.
  [[nodiscard]] bool healthy() const { return problems.empty(); }
};

namespace detail {

/// `confirm` reports five times as often.
inline constexpr std::chrono::seconds confirm_patience{15};

/// Debezium sends only what is inserted, so a row made pending again would stay so for ever.
inline void require_no_debezium(const Context& at, const std::string& command) {
  at.db.query("SELECT report FROM " + at.state() + " WHERE id = 1 AND reported_at > " + at.sql.ago(confirm_patience),
              [&](SqlRow row) {
                const auto report = Report::parse(row[0], {});
                require_option(
                    !report || !report->by.empty(),
                    "confirm is running, so Debezium delivers this outbox, and " + command + " does nothing to that");
              });
}

/// `vacancy` is for when nobody delivers.
inline std::vector<std::string> problems_of(const OutboxStatus& status, const std::string& vacancy, Seconds overdue,
                                            const HealthOptions& options) {
  std::vector<std::string> problems;
  if (status.deliverer == OutboxStatus::Deliverer::none) problems.push_back(vacancy);
  if (status.paused) problems.emplace_back("Delivery is paused.");
  for (const RouteState& route : status.routes) {
    if (!route.unavailable_for || route.is_endpoint) continue;
    problems.push_back("The route '" + route.name + "' has been unavailable for " + long_words(*route.unavailable_for) +
                       ": " + route.error);
  }
  if (const Seconds age = status.oldest_pending_age.value_or(Seconds{0}); age >= options.stall_after) {
    problems.push_back("The oldest pending message has waited " + long_words(age) + "." +
                       (status.blocked_keys == 0
                            ? " None has been refused."
                            : " Keys blocked by a refused message: " + std::to_string(status.blocked_keys) + "."));
  }
  if (overdue >= options.stall_after)
    problems.push_back("A scheduled message has been due for " + long_words(overdue) + ".");
  return problems;
}

inline std::optional<Seconds> age_of_oldest_undelivered(const Context& at) {
  const IdSet delivered = in_receipts(at);
  std::optional<Seconds> oldest;
  for (const bool shelved : {true, false}) {
    const auto id = first_undelivered(at, shelved, delivered);
    if (!id) continue;
    at.db.query("SELECT " + at.sql.microseconds_between("created_at", at.sql.now) + " FROM " + at.messages() +
                    " WHERE id = " + std::to_string(*id),
                [&](SqlRow row) { oldest = std::max(oldest, std::optional<Seconds>{microseconds_in(row[0])}); });
  }
  return oldest;
}

/// Its cost grows with the unfinished rows and not with those that are kept.
inline OutboxStatus status(const Context& at, const HealthOptions& options) {
  require_duration(options.stall_after, "stall_after");
  const auto age_of = [&](const char* column) { return at.sql.microseconds_between(column, at.sql.now); };
  std::string sql = "SELECT paused, lease_holder, " + age_of("lease_expires_at") + ", report, " + age_of("reported_at");
  const auto add = [&](const std::string& what, const std::string& from) {
    sql += ", (SELECT " + what + " FROM " + from + ")";
  };
  add("COUNT(*)", at.unfinished("PENDING"));
  add("COUNT(*)", at.unfinished("DEAD"));
  add("COUNT(*)", at.scheduled());
  add("COUNT(*)", at.unfinished("PENDING", true) + " AND attempts > 0");
  for (const bool shelved : {true, false}) {
    add(age_of("created_at"),
        at.unfinished("PENDING", shelved) + " ORDER BY " + std::string{at.sql.indexed_id} + " LIMIT 1");
  }
  add(age_of("due_at"), at.scheduled().append(at.sql.by_time) + " ORDER BY due_at LIMIT 1");
  add("SUM(" + unless_void("row_count", at.sql, at.table) + ")", at.receipts() + " r");

  OutboxStatus status;
  Seconds overdue{0};
  std::uint64_t delivered = 0;
  std::string vacancy = "No relay holds the lease.";
  at.db.query(sql + " FROM " + at.state() + " WHERE id = 1", [&](SqlRow row) {
    const auto seconds = [&](std::size_t field) { return std::optional<Seconds>{any_microseconds_in(row[field])}; };
    status.paused = row[0] != "0";
    status.pending = sql_number<std::uint64_t>(row[5]);
    if (!row[12].empty()) delivered = sql_number<std::uint64_t>(row[12]);
    status.dead = sql_number<std::uint64_t>(row[6]);
    status.scheduled = sql_number<std::uint64_t>(row[7]);
    status.blocked_keys = sql_number<std::uint64_t>(row[8]);
    status.oldest_pending_age = std::max(seconds(9), seconds(10));
    overdue = seconds(11).value_or(overdue);

    if (seconds(2).value_or(Seconds{0}).count() < 0) {
      status.deliverer = OutboxStatus::Deliverer::relay;
      status.lease_holder = printable(row[1]);
    }
    const Seconds report_age = seconds(4).value_or(Seconds{0});
    auto report = Report::parse(row[3], report_age);
    // One that a process left behind says nothing of the present.
    if (!report || report->by != status.lease_holder) return;
    if (report->by.empty() && report_age > confirm_patience) {
      vacancy = "confirm last reported " + long_words(report_age) +
                " ago. Debezium may still deliver, so start confirm and not a relay.";
      return;
    }
    if (report->by.empty()) status.deliverer = OutboxStatus::Deliverer::debezium;
    status.messages_per_second = report->rate;
    status.latency = report->latency;
    status.routes = std::move(report->routes);
  });
  status.pending -= std::min(status.pending, delivered);
  if (delivered > 0) status.oldest_pending_age = age_of_oldest_undelivered(at);
  status.problems = problems_of(status, vacancy, overdue, options);
  return status;
}

}  // namespace detail
}  // namespace outbox
