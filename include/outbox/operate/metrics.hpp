#pragma once
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "outbox/core/stats.hpp"
#include "outbox/operate/status.hpp"

namespace outbox {

inline constexpr const char* metrics_content_type = "text/plain; version=0.0.4; charset=utf-8";

namespace detail {

class Exposition {
 public:
  explicit Exposition(std::string_view table) : table_{label("table", table)} {}

  static std::string label(std::string_view name, std::string_view value) {
    std::string text = std::string{name} + "=\"";
    for (const char c : printable(value)) (text += c == '"' || c == '\\' ? "\\" : "") += c;
    return text + '"';
  }

  static std::string number(double value) {
    std::array<char, 32> digits{};
    return {digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr};
  }

  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = std::string{"outbox_"} += name;
    text_.append("# HELP ")
        .append(name_)
        .append(" ")
        .append(help)
        .append("\n# TYPE ")
        .append(name_)
        .append(" ")
        .append(type) += '\n';
  }

  void sample(auto value, const std::string& labels = "", std::string_view suffix = "") {
    text_.append(name_)
        .append(suffix)
        .append("{")
        .append(table_)
        .append(labels.empty() ? "" : "," + labels)
        .append("} ");
    (text_ += number(static_cast<double>(value))) += '\n';
  }

  void single(std::string_view name, std::string_view help, auto value) {
    family(name, name.ends_with("_total") ? "counter" : "gauge", help);
    sample(value);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string table_;
  std::string name_;
  std::string text_;
};

inline void expose(Exposition& out, const OutboxStatus& status) {
  out.single("healthy", "Whether the status shows no problem.", status.healthy());
  out.single("pending_messages", "Messages that the broker has not acknowledged.", status.pending);
  out.single("dead_messages", "Messages that were given up or skipped.", status.dead);
  out.single("scheduled_messages", "Delayed messages that have yet to enter the outbox.", status.scheduled);
  out.single("blocked_keys", "Keys whose first message has been refused.", status.blocked_keys);
  out.single("oldest_pending_age_seconds", "How long the oldest pending message has waited.",
             status.oldest_pending_age.value_or(Seconds{0}).count());
  out.single("paused", "Whether delivery is paused.", status.paused);
  out.single("deliverer_up", "Whether a relay holds the lease, or confirm runs.",
             status.deliverer != OutboxStatus::Deliverer::none);
  out.family("route_unavailable_seconds", "gauge", "How long a route has been unavailable, or 0.");
  std::set<std::string> named;
  for (const RouteState& route : status.routes) {
    // A webhook's URLs are without number, and so make no labels.
    if (route.is_endpoint || !named.insert(route.name).second) continue;
    out.sample(route.unavailable_for.value_or(Seconds{0}).count(), Exposition::label("route", route.name));
  }
  if (!status.latency) return;
  out.single("recent_latency_p50_seconds", "From creation to acknowledgement, at the median of the latest messages.",
             status.latency->p50.count());
  out.single("recent_latency_p99_seconds", "The same at the 99th percentile.", status.latency->p99.count());
}

inline void expose(Exposition& out, const RelayStats& relay) {
  out.single("relay_holds_lease", "Whether this process's relay is the one that works.", relay.holds_lease);
  out.single("relay_database_failing", "Whether a call of this relay to the database fails.",
             relay.database_error.has_value());
  out.single("relay_delivered_total", "Messages that this relay has delivered.", relay.delivered);
  out.single("relay_refused_total", "Refusals that this relay has had.", relay.refused);
  out.single("relay_dead_total", "Messages that this relay has turned DEAD.", relay.dead);
  out.family("relay_latency_seconds", "histogram", "From a row's creation to the broker's acknowledgement.");
  std::uint64_t below = 0;
  for (std::size_t bucket = 0; bucket + 1 < relay.latency.counts.size(); ++bucket) {
    below += relay.latency.counts[bucket];
    if (bucket % LatencyHistogram::buckets_per_doubling != 0) continue;
    out.sample(below, Exposition::label("le", Exposition::number(LatencyHistogram::upper_bound(bucket).count())),
               "_bucket");
  }
  out.sample(relay.latency.count, Exposition::label("le", "+Inf"), "_bucket");
  out.sample(relay.latency.sum.count(), "", "_sum");
  out.sample(relay.latency.count, "", "_count");
}

}  // namespace detail

/// For Prometheus. Give no status if the database did not answer, and no stats if this process has no relay.
inline std::string metrics_text(std::string_view table, const std::optional<OutboxStatus>& status,
                                const std::optional<RelayStats>& relay = {}) {
  detail::Exposition out{table};
  out.single("database_up", "Whether the outbox's status could be read.", status.has_value());
  if (status) detail::expose(out, *status);
  if (relay) detail::expose(out, *relay);
  return out.text();
}

}  // namespace outbox
