#pragma once
#include <chrono>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/log.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/time.hpp"
#include "outbox/schedule/verdicts.hpp"

namespace outbox::detail {

struct LogLine {
  LogLevel level;
  std::string text;
};

/// Words what happens, and keeps a fault that lasts from flooding the log.
class Reporter {
 public:
  void say(LogLevel level, const std::string& text) { lines_.push_back({level, printable(text, 2000)}); }

  void notice(const std::string& route, const Notice& notice, Time now) {
    const auto retry = [&] { return ", retrying in " + in_words(notice.retry_in) + ": " + notice.reason; };
    switch (notice.kind) {
      case Notice::Kind::refused:
        return say_seldom(refusals_, LogLevel::warning, now,
                          [&] { return "message " + notice.subject + " was refused" + retry(); });
      case Notice::Kind::unanswered:
        return say_seldom(refusals_, LogLevel::warning, now,
                          [&] { return "message " + notice.subject + " gets no answer though others do" + retry(); });
      case Notice::Kind::dead:
        return say_seldom(deaths_, LogLevel::error, now, [&] {
          return "message " + notice.subject + " reached max_attempts and is DEAD: " + notice.reason;
        });
      case Notice::Kind::unavailable:
        return say_of_receiver(route, notice, outages_, LogLevel::warning, " is unavailable" + retry(), now);
      case Notice::Kind::recovered:
        return say_of_receiver(route, notice, recoveries_, LogLevel::info, " is available again", now);
    }
  }

  void database_failed(const Error& error, Time now) {
    say_seldom(database_, LogLevel::warning, now, [&] {
      database_down_ = true;
      return std::string{"the relay will retry: "} + error.what();
    });
  }

  void database_works() {
    if (std::exchange(database_down_, false)) say(LogLevel::info, "the database works again");
  }

  void log_failed(const Error& error, Time now) {
    say_seldom(log_, LogLevel::warning, now, [&] {
      log_down_ = true;
      return std::string{"the relay polls for now: "} + error.what();
    });
  }

  void log_works() {
    if (std::exchange(log_down_, false)) say(LogLevel::info, "the relay follows the database's log again");
  }

  void paused(bool paused) {
    paused ? say(LogLevel::warning, "delivery is paused") : say(LogLevel::info, "delivery is resumed");
  }

  void waiting_memory_full(Time now) {
    say_seldom(memory_, LogLevel::error, now, [] {
      return std::string{
          "waiting messages have used up max_waiting_bytes, and new ones stay in the table until "
          "some leave. Mend what blocks them, or raise the limit"};
    });
  }

  std::vector<LogLine> take_lines() { return std::exchange(lines_, {}); }

 private:
  struct Topic {
    Time quiet_until = at_once;
    std::size_t left_out = 0;
  };

  template <class Words>
  void say_seldom(Topic& topic, LogLevel level, Time now, Words words) {
    if (now < topic.quiet_until) {
      ++topic.left_out;
      return;
    }
    say(level, words() + (topic.left_out == 0 ? "" : " (and " + std::to_string(topic.left_out) + " more like it)"));
    topic = {now + std::chrono::seconds{10}, 0};
  }

  /// Routes are few, and their backoff spaces their lines. Endpoints may be thousands.
  void say_of_receiver(const std::string& route, const Notice& notice, Topic& topic, LogLevel level,
                       const std::string& news, Time now) {
    if (notice.subject.empty()) return say(level, "route '" + route + "'" + news);
    say_seldom(topic, level, now, [&] { return notice.subject + " on route '" + route + "'" + news; });
  }

  Topic outages_;
  Topic recoveries_;
  Topic refusals_;
  Topic deaths_;
  Topic database_;
  Topic log_;
  Topic memory_;
  bool database_down_ = false;
  bool log_down_ = false;
  std::vector<LogLine> lines_;
};

}  // namespace outbox::detail
