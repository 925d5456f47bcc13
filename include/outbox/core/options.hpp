#pragma once
#include <chrono>
#include <cstddef>

#include "outbox/core/backoff.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/log.hpp"
#include "outbox/core/retention.hpp"
#include "outbox/core/time.hpp"

namespace outbox {

struct RelayOptions {
  /// The longest wait between looks at an idle table. While there is work, the relay does not wait.
  std::chrono::milliseconds poll_interval{25};
  /// For a refused message and for an unavailable route.
  Backoff retry{};
  /// A message refused this often turns DEAD, which releases its key. 0 retries for ever.
  int max_attempts = 0;
  /// How long the standbys wait for a relay that vanished.
  std::chrono::milliseconds lease = std::chrono::seconds{10};
  std::chrono::milliseconds stop_deadline = std::chrono::seconds{5};
  /// For the database.
  Backoff reconnect{.initial = std::chrono::milliseconds{100}, .cap = std::chrono::seconds{5}};
  /// One read or send. A route keeps at most four batches in memory.
  std::size_t max_batch_messages = 2000;
  /// A message larger than this travels alone.
  std::size_t max_batch_bytes = std::size_t{4} << 20U;
  /// Sending pauses while this many messages are sent but not recorded, so a crash repeats no more.
  std::size_t max_unsettled = 10'000;
  /// Memory for remembering the messages that wait: about 300 bytes a key and 32 a message.
  /// Past it, the relay looks for no new messages until some of these have left.
  std::size_t max_waiting_bytes = std::size_t{256} << 20U;
  Logger log = log_warnings_to_stderr;
  /// Threads for each publisher that is a callable. Above 1 it is called from several at once, for different keys.
  std::size_t workers = 1;
  /// How long published rows are kept. Zero deletes them when they are acknowledged, and `keep_for_ever` never does.
  std::chrono::milliseconds retention = default_retention;
};

namespace detail {
inline RelayOptions validated(RelayOptions options) {
  require_duration(options.poll_interval, "poll_interval");
  validate(options.retry, "retry");
  require_option(options.max_attempts >= 0, "max_attempts must be 0 (retry for ever) or more");
  require_duration(options.lease, "lease");
  require_option(options.lease >= std::chrono::milliseconds{100}, "lease must be at least 100 ms");
  require_duration(options.stop_deadline, "stop_deadline");
  validate(options.reconnect, "reconnect");
  // With longer id lists MySQL's optimiser runs out of memory and scans the table.
  require_option(options.max_batch_messages >= 1 && options.max_batch_messages <= 10'000,
                 "max_batch_messages must be from 1 to 10000");
  require_option(options.max_batch_bytes >= 1 && options.max_batch_bytes <= std::size_t{1} << 30U,
                 "max_batch_bytes must be from 1 to 1 GiB");
  require_option(options.max_unsettled >= 1, "max_unsettled must be at least 1");
  require_option(options.max_waiting_bytes >= 1, "max_waiting_bytes must be at least 1");
  require_option(options.workers >= 1 && options.workers <= 1000, "workers must be from 1 to 1000");
  return options;
}
}  // namespace detail
}  // namespace outbox
