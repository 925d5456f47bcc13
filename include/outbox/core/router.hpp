#pragma once
#include <algorithm>
#include <cstddef>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/any_publisher.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/pattern.hpp"
#include "outbox/core/routing.hpp"
#include "outbox/core/text.hpp"

namespace outbox {
namespace detail {

struct NoRoute {
  static std::vector<Outcome> publish_batch(std::span<const Delivery> batch, const std::stop_token& /*stop*/) {
    std::vector<Outcome> outcomes;
    outcomes.reserve(batch.size());
    for (const Delivery& message : batch) {
      outcomes.push_back(Outcome::refused("no route matches the destination '" + message.destination + "'"));
    }
    return outcomes;
  }
};

}  // namespace detail

/// Gives each message to the first route whose pattern matches its destination, and refuses one that matches
/// none. In a relay each route has its own thread, outage state and backoff, and order holds within a route.
class Router {
 public:
  Router() { targets_.push_back({"(no route)", detail::sender_of(detail::NoRoute{})}); }

  /// `*` in a pattern matches anything. Throws `Error` for a route that no message could take.
  Router& add(std::string pattern, AnyPublisher publisher) & {
    detail::require_option(!pattern.empty(), "a route's pattern is empty; '*' matches every destination");
    for (const Rule& rule : rules_) {
      // An earlier pattern can match this one's stars only with stars of its own.
      detail::require_option(!detail::matches(rule.pattern, pattern),
                             "the route '" + detail::printable(pattern) + "' would never be taken, because '" +
                                 detail::printable(rule.pattern) + "' comes first and matches all that it does");
    }
    detail::Routing inner = std::move(publisher).routing();
    // The last of the targets is for messages with no route.
    const std::size_t first = targets_.size() - 1;
    const std::string prefix = pattern + " > ";
    for (auto& [name, sender] : inner.targets) {
      targets_.insert(targets_.end() - 1, {inner.targets.size() == 1 ? pattern : prefix + name, std::move(sender)});
    }
    rules_.push_back({std::move(pattern), first, std::move(inner.pick)});
    return *this;
  }
  Router add(std::string pattern, AnyPublisher publisher) && {
    return std::move(add(std::move(pattern), std::move(publisher)));
  }

  std::vector<Outcome> publish_batch(std::span<const Delivery> batch, const std::stop_token& stop = {}) {
    return detail::send_routed(targets_, picker(), batch, stop);
  }

  /// For the relay; not part of the public interface.
  detail::Routing routing() && {
    detail::PickRoute pick = picker();
    if (!rules_.empty() && detail::matches(rules_.back().pattern, "")) targets_.pop_back();
    return {std::move(targets_), std::move(pick)};
  }

 private:
  struct Rule {
    std::string pattern;
    std::size_t first_target;
    detail::PickRoute pick;
  };

  [[nodiscard]] detail::PickRoute picker() const {
    return [rules = rules_, no_route = targets_.size() - 1](const Delivery& message) {
      const auto rule =
          std::ranges::find_if(rules, [&](const Rule& r) { return detail::matches(r.pattern, message.destination); });
      return rule == rules.end() ? no_route : rule->first_target + rule->pick(message);
    };
  }

  std::vector<detail::Routing::Target> targets_;
  std::vector<Rule> rules_;
};

}  // namespace outbox
