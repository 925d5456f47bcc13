#pragma once
#include <chrono>
#include <exception>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "outbox/core/log.hpp"
#include "outbox/core/store.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/threads.hpp"
#include "outbox/core/time.hpp"

namespace outbox {

struct InboxCleanerOptions {
  /// A message that is delivered again later than this is acted on again.
  std::chrono::milliseconds retention = std::chrono::days{30};
  std::chrono::milliseconds interval = std::chrono::minutes{1};
  Logger log = log_warnings_to_stderr;
};

/// Keeps a store's inbox from growing for ever, on a thread of its own, until it is destroyed. Any number may run.
class InboxCleaner {
 public:
  /// Throws `Error` for a bad option. The database need not be up.
  explicit InboxCleaner(Store store, InboxCleanerOptions options = {})
      : store_{std::move(store)}, options_{std::move(options)} {
    detail::require_retention(options_.retention);
    detail::require_duration(options_.interval, "interval");
    thread_ = detail::start_thread([this] { run(stop_.get_token()); });
  }
  InboxCleaner(const InboxCleaner&) = delete;
  InboxCleaner& operator=(const InboxCleaner&) = delete;
  ~InboxCleaner() {
    stop_.request_stop();
    thread_.join();
  }

 private:
  void run(const std::stop_token& stop) const {
    do {
      try {
        store_.purge_inbox(options_.retention, stop);
      } catch (...) {
        if (!stop.stop_requested()) warn(std::current_exception());
      }
    } while (detail::sleep_for(options_.interval, stop));
  }

  void warn(const std::exception_ptr& cause) const noexcept {
    try {
      if (options_.log) {
        options_.log(LogLevel::warning, "the inbox cleaner will retry: " + detail::printable(detail::describe(cause)));
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report it.
    }
  }

  Store store_;
  InboxCleanerOptions options_;
  std::stop_source stop_;
  std::thread thread_;
};

}  // namespace outbox
