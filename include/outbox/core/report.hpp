#pragma once
#include <algorithm>
#include <chrono>
#include <deque>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "outbox/core/latency.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/time.hpp"

namespace outbox {

/// From the creation of rows to the broker's acknowledgement, over the last ten seconds in which there were any.
struct RecentLatency {
  Seconds p50;
  Seconds p99;
  Seconds measured_ago;
};

/// A route, or one URL of a webhook route.
struct RouteState {
  std::string name;
  std::optional<Seconds> unavailable_for;
  std::string error;
  bool is_endpoint = false;
};

namespace detail {

/// What only the process that delivers can know. It leaves this in the state row, for anybody to show.
struct Report {
  std::string by;  ///< The lease holder, or nothing for `confirm`.
  double rate = 0;
  std::optional<RecentLatency> latency;
  std::vector<RouteState> routes;

  /// Cut to fit any server's packet, with the routes that are down first and endpoints last.
  [[nodiscard]] std::string text() && {
    nlohmann::json json{{"by", by}, {"rate", rate}, {"routes", nlohmann::json::array()}};
    if (latency) json["latency"] = {latency->p50.count(), latency->p99.count(), latency->measured_ago.count()};
    std::ranges::sort(routes, {}, [](const RouteState& route) {
      return std::tuple{route.is_endpoint, !route.unavailable_for, std::string_view{route.name}};
    });
    for (const RouteState& route : routes) {
      if (json["routes"].size() == 25) break;
      json["routes"].push_back({printable(route.name, 100), route.unavailable_for.value_or(Seconds{-1}).count(),
                                printable(route.error, 300), route.is_endpoint});
    }
    return json.dump();
  }

  /// As it stands `age` after it was written. Nothing if it is not one of ours.
  static std::optional<Report> parse(std::string_view text, Seconds age) try {
    const auto json = nlohmann::json::parse(text);
    const auto seconds = [](const nlohmann::json& list, std::size_t at) { return Seconds{list.at(at).get<double>()}; };
    Report report{json.at("by"), json.at("rate"), {}, {}};
    if (const auto found = json.find("latency"); found != json.end()) {
      report.latency = {seconds(*found, 0), seconds(*found, 1), seconds(*found, 2) + age};
    }
    for (const nlohmann::json& route : json.at("routes")) {
      const bool down = seconds(route, 1).count() >= 0;
      report.routes.push_back(
          {route.at(0), down ? std::optional{seconds(route, 1) + age} : std::nullopt, route.at(2), route.at(3)});
    }
    return report;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
};

/// Turns a histogram that only grows into the figures of the last few seconds.
class Meter {
 public:
  Report report(const LatencyHistogram& total, Time now) {
    while (readings_.size() > 1 && now - readings_[1].first >= std::chrono::seconds{9}) readings_.pop_front();
    Report report;
    if (!readings_.empty() && now > readings_.back().first) {
      const auto& [then, last] = readings_.back();
      report.rate = static_cast<double>(total.count - last.count) / Seconds{now - then}.count();
      if (total.count > last.count) {
        const LatencyHistogram recent = total.since(readings_.front().second);
        latest_ = {recent.quantile(0.5), recent.quantile(0.99), {}};
        measured_at_ = now;
      }
    }
    readings_.emplace_back(now, total);
    report.latency = latest_;
    if (report.latency) report.latency->measured_ago = now - measured_at_;
    return report;
  }

 private:
  std::deque<std::pair<Time, LatencyHistogram>> readings_;
  std::optional<RecentLatency> latest_;
  Time measured_at_;
};

}  // namespace detail
}  // namespace outbox
