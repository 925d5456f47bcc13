#pragma once
#include <chrono>
#include <string>
#include <vector>

#include "outbox/core/report.hpp"
#include "outbox/core/stats.hpp"
#include "outbox/schedule/route.hpp"

namespace outbox::detail {

inline RouteStats route_stats(const std::string& name, const Route& route, Time now) {
  RouteStats stats{name, {}, {}, {}};
  const auto note = [&](const Outage& outage, const std::string* endpoint) {
    const auto since = outage.since();
    if (!since) return;
    const auto age = std::chrono::floor<std::chrono::milliseconds>(now - *since);
    if (endpoint != nullptr) stats.unavailable_endpoints.push_back({*endpoint, age, outage.reason()});
    if (stats.unavailable_for >= age) return;
    stats.unavailable_for = age;
    stats.error = outage.reason();
  };
  note(route.outage(), nullptr);
  for (const auto& [endpoint, state] : route.endpoints().all()) note(state.outage, &endpoint);
  return stats;
}

/// For people who are to be woken by it. So an outage is over once it holds nothing up, and one URL that is down while
/// others answer is not the route's.
inline void add_route_states(const std::string& name, const Route& route, Time now, std::vector<RouteState>& states) {
  const std::size_t own = states.size();
  states.push_back({name, {}, {}});
  if (route.keys().empty() && route.backlog().empty()) return;
  const auto blame_route = [&](Time since, const std::string& reason) {
    if (states[own].unavailable_for < now - since) states[own] = {name, now - since, reason};
  };
  if (const auto since = route.outage().since()) blame_route(*since, route.outage().reason());
  for (const auto& [endpoint, state] : route.endpoints().all()) {
    const auto since = state.outage.since();
    if (!since) continue;
    states.push_back({endpoint, now - *since, state.outage.reason(), /*is_endpoint=*/true});
    if (*since > route.endpoints().answered_at()) blame_route(*since, state.outage.reason());
  }
}

}  // namespace outbox::detail
