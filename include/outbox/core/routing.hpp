#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/sender.hpp"

namespace outbox::detail {

/// Gives the index of a message's route.
using PickRoute = std::function<std::size_t(const Delivery&)>;

/// What a relay sends to.
struct Routing {
  struct Target {
    std::string name;
    std::unique_ptr<Sender> sender;
  };
  std::vector<Target> targets;
  PickRoute pick;
};

/// Without a relay, the routes go one after another.
inline std::vector<Outcome> send_routed(std::span<const Routing::Target> targets, const PickRoute& pick,
                                        std::span<const Delivery> batch, const std::stop_token& stop) {
  std::vector<std::vector<Delivery>> shares(targets.size());
  std::vector<std::vector<std::size_t>> places(targets.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const std::size_t route = pick(batch[i]);
    shares[route].push_back(batch[i]);
    places[route].push_back(i);
  }
  std::vector<Outcome> outcomes(batch.size());
  for (std::size_t route = 0; route < targets.size(); ++route) {
    auto place = places[route].begin();
    for (Outcome& outcome : send_all(*targets[route].sender, std::move(shares[route]), stop)) {
      outcomes[*place++] = std::move(outcome);
    }
  }
  return outcomes;
}

}  // namespace outbox::detail
