#pragma once
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "outbox/core/text.hpp"

namespace outbox::detail::webhook {

/// Why a header cannot be sent, if so. libcurl would send it as it is, line breaks included, and in place of its own.
inline std::optional<std::string> header_obstacle(const std::string& name, const std::string& value) {
  constexpr std::string_view token = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  constexpr std::array<std::string_view, 10> reserved{"host",       "content-length", "transfer-encoding", "connection",
                                                      "keep-alive", "expect",         "upgrade",           "te",
                                                      "trailer",    "http2-settings"};
  const auto header = [&] { return "the header '" + printable(name, 60) + "' "; };
  const std::string lower = lower_case(name);
  if (lower.empty() || lower.find_first_not_of(token) != std::string::npos) return header() + "has no valid HTTP name";
  if (std::ranges::contains(reserved, lower) || lower.starts_with("webhook-") || lower.starts_with("proxy-")) {
    return header() + "has a name that is reserved; rename it";
  }
  const auto control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; };
  if (std::ranges::any_of(value, control)) return header() + "holds a line break or another control character";
  return std::nullopt;
}

/// As libcurl wants it: `Name:` would remove the header, and `Name;` sends it empty.
inline std::string header_line(const std::string& name, const std::string& value) {
  return trimmed(value).empty() ? name + ';' : name + ": " + value;
}

}  // namespace outbox::detail::webhook
