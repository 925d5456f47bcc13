#pragma once
#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/latency.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/time.hpp"

namespace outbox {
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

/// Durations and times as people type and read them.
namespace detail {

inline std::optional<Seconds> unit_of(std::string_view word) {
  using Unit = std::pair<std::string_view, double>;
  constexpr std::array<Unit, 15> units{{{"ms", 0.001},
                                        {"millisecond", 0.001},
                                        {"s", 1},
                                        {"sec", 1},
                                        {"second", 1},
                                        {"m", 60},
                                        {"min", 60},
                                        {"minute", 60},
                                        {"h", 3600},
                                        {"hr", 3600},
                                        {"hour", 3600},
                                        {"d", 86'400},
                                        {"day", 86'400},
                                        {"w", 604'800},
                                        {"week", 604'800}}};
  if (word.size() > 2 && word.ends_with('s')) word.remove_suffix(1);
  const auto* const unit = std::ranges::find(units, word, &Unit::first);
  return unit == units.end() ? std::nullopt : std::optional{Seconds{unit->second}};
}

/// "7d", "90m", "1h30m", "1.5 hours" or "0".
inline std::optional<std::chrono::milliseconds> duration_in(std::string_view text) {
  // To some it means months.
  if (trimmed(text).ends_with('M') && text.find_first_of("hH") == std::string_view::npos) return std::nullopt;
  const std::string lower = lower_case(trimmed(text));
  if (lower == "0") return std::chrono::milliseconds{0};
  Seconds total{0};
  std::string_view rest = lower;
  do {
    double count = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), count, std::chars_format::fixed);
    rest = trimmed({end, rest.end()});
    const std::string_view word = rest.substr(0, rest.find_first_of(" 0123456789"));
    const auto unit = unit_of(word);
    if (error != std::errc{} || !std::isfinite(count) || count < 0 || !unit) return std::nullopt;
    total += count * *unit;
    rest = trimmed(rest.substr(word.size()));
  } while (!rest.empty());
  return total <= std::chrono::years{100} ? std::optional{std::chrono::round<std::chrono::milliseconds>(total)}
                                          : std::nullopt;
}

inline std::chrono::milliseconds parse_duration(std::string_view text) {
  const auto duration = duration_in(text);
  require_option(duration.has_value(), "'" + printable(text, 40) +
                                           "' is not a duration of up to 100 years. Give a number and a unit (ms, s, a "
                                           "small m, h, d or w), as in 7d or 90m");
  return duration.value_or(std::chrono::milliseconds{0});
}

/// ISO 8601, from a date alone to microseconds, in UTC unless it has a zone; or a duration, for so long ago.
inline Timestamp parse_time(std::string_view text) {
  std::string lower = lower_case(trimmed(text));
  if (const auto ago = duration_in(lower.ends_with(" ago") ? trimmed(text).substr(0, lower.size() - 4) : text)) {
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()) - *ago;
  }
  if (lower.size() > 10 && lower[10] == 't') lower[10] = ' ';
  std::tm parts{};
  const char* at = lower.find('-') == 4 ? strptime(lower.c_str(), "%Y-%m-%d", &parts) : nullptr;
  const auto take = [&](const char* format) {
    std::tm more = parts;
    const char* end = at == nullptr ? nullptr : strptime(at, format, &more);
    if (end != nullptr) std::tie(at, parts) = std::pair{end, more};
    return end != nullptr;
  };
  double fraction = 0;
  if (take(" %H:%M") && take(":%S") && *at == '.') {
    at = std::from_chars(at, lower.c_str() + lower.size(), fraction, std::chars_format::fixed).ptr;
  }
  if (!take(" utc") && !take(" z")) take(" %z");
  const std::chrono::year_month_day day{std::chrono::year{parts.tm_year + 1900},
                                        std::chrono::month{static_cast<unsigned>(parts.tm_mon + 1)},
                                        std::chrono::day{static_cast<unsigned>(parts.tm_mday)}};
  require_option(at != nullptr && *at == '\0' && day.ok() && parts.tm_year >= 70 && parts.tm_year < 270,
                 "'" + printable(text, 40) +
                     "' is not a time. Write 2027-01-31, 2027-01-31 14:00 (both UTC), "
                     "2027-01-31T14:00:00+01:00, or 90m for so long ago");
  return std::chrono::sys_days{day} +
         std::chrono::seconds{parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec - parts.tm_gmtoff} +
         std::chrono::round<std::chrono::microseconds>(Seconds{fraction});
}

/// "2027-01-31T14:00:00.123Z".
inline std::string iso_time(Timestamp time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t count = seconds.time_since_epoch().count();
  std::tm parts{};
  std::array<char, 40> text{};
  const std::size_t size = std::strftime(text.data(), text.size(), "%FT%T.", gmtime_r(&count, &parts));
  return std::string{text.data(), size} + std::to_string(1000 + (time - seconds).count() / 1000).substr(1) + "Z";
}

/// "250 ms", "1.7 s", "5 min 3 s", "2 h 10 min" or "3 d 4 h".
inline std::string long_words(Seconds duration) {
  const auto s = static_cast<long>(duration.count());
  const auto both = [](long large, const char* large_unit, long small, const char* small_unit) {
    return std::to_string(large) + large_unit + (small == 0 ? "" : " " + std::to_string(small) + small_unit);
  };
  if (s < 60) return in_words(std::chrono::round<Duration>(duration));
  if (s < 3600) return both(s / 60, " min", s % 60, " s");
  return s < 86'400 ? both(s / 3600, " h", s / 60 % 60, " min") : both(s / 86'400, " d", s / 3600 % 24, " h");
}

}  // namespace detail
}  // namespace outbox
