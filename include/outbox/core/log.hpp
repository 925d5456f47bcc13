#pragma once
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

namespace outbox {

enum class LogLevel { info, warning, error };

/// Gets one line of printable UTF-8 at a time. A relay calls it from its own threads, never from two at once.
using Logger = std::function<void(LogLevel, std::string_view)>;

inline void log_warnings_to_stderr(LogLevel level, std::string_view line) {
  if (level == LogLevel::info) return;
  static_cast<void>(std::fputs(("outbox: " + std::string{line} + "\n").c_str(), stderr));
}

}  // namespace outbox
