#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/brokers/kafka/reader.hpp"
#include "outbox/core/backoff.hpp"
#include "outbox/core/log.hpp"
#include "outbox/core/report.hpp"
#include "outbox/core/retention.hpp"
#include "outbox/core/store.hpp"
#include "outbox/core/threads.hpp"

namespace outbox {

struct ConfirmOptions {
  /// Patterns separated by commas, where `*` matches anything. They must cover every `destination` in use.
  std::string topics = "outbox.event.*";
  /// The consumer group that keeps the place. By default it is named after the server, database and table, since
  /// shards that shared one would skip each other's records.
  std::string group{};
  /// Returns at the end of the topics, and throws on a failure. Otherwise it runs until stopped, and retries.
  bool once = false;
  KafkaOptions kafka{};
  Logger log = log_warnings_to_stderr;
  /// As a relay's. With `once`, nothing is deleted.
  std::chrono::milliseconds retention = default_retention;
};

struct ConfirmTotals {
  std::uint64_t records = 0;     ///< Read from Kafka.
  std::uint64_t unlabelled = 0;  ///< Those of them without the headers `outbox-row` and `id`.
  std::uint64_t marked = 0;      ///< Rows turned PUBLISHED.
  bool complete = false;         ///< With `once`, whether it reached the end and was not stopped.
};

namespace detail::kafka {

/// Marks the rows that records name, and only then saves its place in the topics.
class Confirmer {
 public:
  Confirmer(Store store, std::string_view url, ConfirmOptions options, std::stop_token stop)
      : store_{std::move(store)},
        options_{std::move(options)},
        stop_{std::move(stop)},
        settings_{parse_settings(url, options_.kafka)},
        sweeper_{options_.retention} {
    require_option(!options_.topics.empty(), "the pattern of topics is empty");
  }

  ConfirmTotals run() {
    sweeper_.start(now());
    while (!stop_.stop_requested() && !totals_.complete) {
      std::string group = options_.group;
      if (group.empty() && !with_database([&] { group = "outbox-confirm/" + db_->identity(); })) break;
      Reader reader{settings_, group, options_.topics};
      follow(reader);
    }
    return totals_;
  }

 private:
  static Time now() { return std::chrono::steady_clock::now(); }

  void warn(const std::string& text) const {
    if (options_.log) options_.log(LogLevel::warning, printable(text));
  }

  void fail(const Error& error) {
    if (options_.once) throw error;  // NOLINT(misc-throw-by-value-catch-by-reference,cert-err09-cpp,cert-err61-cpp)
    if (now() < quiet_until_) return;
    quiet_until_ = now() + std::chrono::seconds{10};
    warn(std::string{"confirm will retry: "} + error.what());
  }

  /// Returns at the end, and some time after a fault, when a new reader is to try again.
  void follow(Reader& reader) {
    bool reachable = false;
    Time discover_at = at_once;
    Time heard_at = now();
    for (Time until = never; !stop_.stop_requested() && !totals_.complete && now() < until;) {
      if (now() >= discover_at) {
        reachable = discover(reader);
        if (reachable) discover_at = options_.once ? never : now() + std::chrono::seconds{2};
      }
      const std::uint64_t before = totals_.records;
      const std::vector<RowName> rows = read(reader);
      if (!rows.empty() && !with_database([&] { mark(rows); })) return;
      reader.save_place();
      stand_in_for_a_relay();

      const bool caught_up = reachable && reader.caught_up();
      if (totals_.records > before || caught_up) {
        heard_at = now();
        trouble_.reset();
      }
      const std::string& trouble = reader.trouble();
      if (const std::string fault = reader.take_fault(); !fault.empty()) {
        kafka_failed("cannot read from Kafka: " + fault);
        until = std::min(until, now() + options_.kafka.timeout);
      } else if (now() - heard_at > options_.kafka.timeout) {
        return kafka_failed("Kafka did not answer within " + in_words(options_.kafka.timeout) +
                            (trouble.empty() ? "" : ": " + trouble));
      }
      totals_.complete = options_.once && caught_up;
    }
  }

  void kafka_failed(const std::string& why) {
    trouble_ = {trouble_ ? trouble_->first : now(), why};
    fail({ErrorKind::connection_failed, why});
  }

  void mark(const std::vector<RowName>& rows) {
    const auto ages = db_->ages(rows);
    totals_.marked += db_->confirm(rows);
    for (const auto age : ages) latency_.add(age);
  }

  /// Reports and retention. Neither may hold up the marks, so a failure is not retried at once.
  void stand_in_for_a_relay() {
    const Time began = now();
    if (options_.once || (began < report_at_ && began < sweeper_.due())) return;
    try {
      connect();
      if (began >= report_at_) {
        report_at_ = began + std::chrono::seconds{3};
        Report report = meter_.report(latency_, began);
        report.routes.push_back({"confirm", {}, {}});
        if (trouble_) report.routes.back() = {"confirm", began - trouble_->first, trouble_->second};
        db_->report(std::move(report).text());
      }
      if (began < sweeper_.due()) return;
      const Swept swept = db_->sweep(sweeper_.next(std::numeric_limits<RowId>::max()));
      sweeper_.swept(swept, began, now());
    } catch (const Error& error) {
      db_.reset();
      report_at_ = now() + std::chrono::seconds{3};
      sweeper_.start(now());
      if (!stop_.stop_requested()) fail(error);
    }
  }

  void connect() {
    if (!db_) (db_ = store_.backend().connect(stop_))->verify();
  }

  bool discover(Reader& reader) {
    if (!reader.discover(std::chrono::seconds{2})) return false;
    if (!std::exchange(discovered_, true) && !reader.any_topic())
      warn("no topic matches '" + options_.topics + "' yet");
    return true;
  }

  /// Each mark is a commit, so a trickle is gathered first.
  std::vector<RowName> read(Reader& reader) {
    std::vector<RowName> rows;
    for (const Time until = now() + std::chrono::milliseconds{50}; rows.size() < 1000 && now() < until;) {
      const auto record = reader.next(std::chrono::milliseconds{10});
      if (!record) continue;
      ++totals_.records;
      const auto id = parse_number<RowId>(header_of(*record, "outbox-row").value_or(""));
      const std::string_view message_id = header_of(*record, "id").value_or("");
      if (id && could_be_a_field(message_id)) {
        rows.push_back({*id, std::string{message_id}});
      } else if (totals_.unlabelled++ == 0) {
        warn(std::string{"skipping records without the headers outbox-row and id, as in the topic "} +
             rd_kafka_topic_name(record->rkt));
      }
    }
    return rows;
  }

  /// Anybody may write to a topic, and the database would fail a whole mark for one bad byte.
  static bool could_be_a_field(std::string_view text) {
    const auto characters = utf8_length(text);
    return characters && *characters > 0 && *characters <= max_field_characters && !text.contains('\0');
  }

  /// Returns false only if it was stopped.
  bool with_database(const std::function<void()>& call) {
    constexpr Backoff backoff{.initial = std::chrono::milliseconds{100}, .cap = std::chrono::seconds{5}};
    for (int failures = 1;; ++failures) {
      const bool reused = db_ != nullptr;
      try {
        connect();
        call();
        return true;
      } catch (const Error& error) {
        db_.reset();
        if (stop_.stop_requested()) return false;
        // Servers close idle connections.
        if (reused && error.kind() == ErrorKind::connection_lost) continue;
        fail(error);
      }
      sleep_for(backoff.delay(failures, 0), stop_);
    }
  }

  Store store_;
  ConfirmOptions options_;
  std::stop_token stop_;
  Settings settings_;
  Sweeper sweeper_;
  LatencyHistogram latency_;
  Meter meter_;
  Time report_at_ = at_once;
  std::optional<std::pair<Time, std::string>> trouble_;  ///< With Kafka: since when, and the latest.
  std::unique_ptr<StoreSession> db_;
  ConfirmTotals totals_;
  bool discovered_ = false;
  Time quiet_until_ = at_once;
};

}  // namespace detail::kafka

/// For an outbox that Debezium delivers, since that marks nothing: reads the topics, and turns a pending row
/// PUBLISHED when a record there has its id in the header `outbox-row` and its message id in `id`.
/// `url` is as for `KafkaPublisher`. Throws `Error` for a bad URL or option.
inline ConfirmTotals confirm(Store store, std::string_view url, ConfirmOptions options = {},
                             std::stop_token stop = {}) {
  return detail::kafka::Confirmer{std::move(store), url, std::move(options), std::move(stop)}.run();
}

}  // namespace outbox
