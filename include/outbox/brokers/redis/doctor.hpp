#pragma once
#include <stop_token>
#include <string>
#include <vector>

#include "outbox/brokers/redis/connection.hpp"
#include "outbox/core/finding.hpp"

namespace outbox::detail::redis {

inline std::vector<Finding> doctor(const Settings& settings, const std::stop_token& stop) try {
  using enum Finding::Severity;
  Connection redis{settings, stop};
  const auto interruptible = redis.socket().cut_on(stop);
  const std::string name = settings.name();
  const auto append_only = redis.setting("appendonly");
  if (!append_only) {
    return {{note, "redis-config",
             name + " does not show its settings. See that it has appendonly yes and appendfsync always."}};
  }
  std::vector<Finding> findings;
  if (append_only != "yes") {
    findings.push_back(
        {problem, "appendonly",
         name + " has no append-only file, so a restart loses messages. Set appendonly yes and appendfsync always."});
  } else if (redis.setting("appendfsync") != "always" && !settings.wait_aof) {
    findings.push_back(
        {problem, "appendfsync",
         name + " acknowledges before it has synced, so a crash loses messages. Set appendfsync always."});
  }
  if (redis.setting("maxmemory") != "0" && redis.setting("maxmemory-policy").value_or("").starts_with("allkeys")) {
    findings.push_back({problem, "maxmemory-policy",
                        name + " evicts whole streams when it is full. Set maxmemory-policy noeviction."});
  }
  return findings;
} catch (const Error& error) {
  return {{Finding::Severity::problem, "broker", error.what()}};
}

}  // namespace outbox::detail::redis
