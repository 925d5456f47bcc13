#pragma once
#include <charconv>
#include <optional>
#include <string_view>

namespace outbox::detail {

/// Nothing unless all of `text` is a number in range.
template <class Number, int base = 10>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return result.ec == std::errc{} && result.ptr == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

}  // namespace outbox::detail
