#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <outbox/operations.hpp>
#include <string>
#include <vector>

#include "common.hpp"

namespace outboxctl {

using Line = std::vector<std::string>;

/// In columns. Whatever the cells hold, it stays text.
inline void print_table(std::vector<Line> lines) {
  std::vector<std::size_t> widths;
  const auto width = [](const std::string& cell) { return outbox::detail::utf8_length(cell).value_or(0); };
  for (Line& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) {
      line[i] = outbox::detail::printable(line[i], SIZE_MAX);
      if (i + 1 < line.size()) widths[i] = std::max(widths[i], std::min<std::size_t>(width(line[i]), 40));
    }
  }
  for (const Line& line : lines) {
    std::string text;
    for (std::size_t i = 0; i < line.size(); ++i)
      (text += line[i]).append(2 + widths[i] - std::min(widths[i], width(line[i])), ' ');
    std::cout << text.substr(0, text.find_last_not_of(' ') + 1) << "\n";
  }
}

inline void print_json(const nlohmann::json& json) { std::cout << outbox::detail::text_of(json, 2) << "\n"; }

/// A line on standard error every two seconds, so a short job has none.
class Progress {
 public:
  void show(std::size_t done, std::size_t total) {
    show(std::to_string(done) + " of " + std::to_string(total) + " done");
  }

  void show(const std::string& text) {
    const auto now = std::chrono::steady_clock::now();
    if (now - shown_at_ < std::chrono::seconds{2}) return;
    shown_at_ = now;
    say(text);
  }

 private:
  std::chrono::steady_clock::time_point shown_at_ = std::chrono::steady_clock::now();
};

}  // namespace outboxctl
