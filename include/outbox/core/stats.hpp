#pragma once
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/latency.hpp"

namespace outbox {

/// One of the URLs of a webhook route.
struct EndpointStats {
  std::string name;  ///< Its host and a digest of the rest, which may be secret.
  std::chrono::milliseconds unavailable_for;
  std::string error;
};

struct RouteStats {
  std::string name;
  /// Set from a send that got no answer until the next that gets one. With endpoints, the longest of theirs.
  std::optional<std::chrono::milliseconds> unavailable_for;
  std::string error;  ///< Why it is unavailable.
  std::vector<EndpointStats> unavailable_endpoints;
};

/// What one relay knows, without asking the database.
struct RelayStats {
  bool holds_lease = false;
  bool paused = false;       ///< By an operator, as far as the lease holder knows.
  std::string lease_holder;  ///< Host, process and a random part, as last heard. Empty before the first answer.
  std::optional<Error> database_error;  ///< Set while the database fails.
  bool follows_log = false;             ///< Whether the binlog or NOTIFY wakes it. Otherwise it polls.
  std::optional<Error> log_error;       ///< Why the lease holder polls, though it is to be woken.

  std::uint64_t delivered = 0;  ///< Since the relay was made.
  std::uint64_t refused = 0;
  std::uint64_t dead = 0;
  LatencyHistogram latency;  ///< From the creation of each delivered row to its acknowledgement.

  std::size_t pending = 0;         ///< Found and not acknowledged. Of a large backlog, only the front has been found.
  std::size_t unsettled = 0;       ///< Acknowledged or refused, and not yet recorded so.
  std::size_t waiting_keys = 0;    ///< Keys that wait for a retry.
  std::size_t buffered_bytes = 0;  ///< Payloads and headers in memory.
  std::vector<RouteStats> routes;
  std::size_t in_receipts = 0;  ///< Recorded as acknowledged during a backlog, and not yet marked.
};

}  // namespace outbox
