#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace outbox::detail {

/// The bytes in the UTF-8 character that `text` starts with, or 0 if it is not one.
constexpr std::size_t utf8_width(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t width = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < width) return 0;
  char32_t code = lead & (0x7FU >> width);
  for (const char next : text.substr(1, width - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  const bool overlong = (width == 3 && code < 0x800) || (width == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : width;
}

/// In characters, unless it is not UTF-8.
constexpr std::optional<std::size_t> utf8_length(std::string_view text) {
  std::size_t characters = 0;
  for (; !text.empty(); ++characters) {
    const std::size_t width = utf8_width(text);
    if (width == 0) return std::nullopt;
    text.remove_prefix(width);
  }
  return characters;
}

inline void append_hex(std::string& out, std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::size_t at = out.size();
  out.resize(at + 2 * bytes.size());
  for (const char next : bytes) {
    const auto byte = static_cast<unsigned char>(next);
    out[at++] = digits[byte >> 4U];
    out[at++] = digits[byte & 15U];
  }
}

/// One line of valid UTF-8 with no control characters, fit for a terminal or a text column.
inline std::string printable(std::string_view text, std::size_t max_bytes = 1000) {
  std::string out;
  while (!text.empty()) {
    if (out.size() >= max_bytes) return out + "...";
    std::size_t width = utf8_width(text);
    const auto lead = static_cast<unsigned char>(text.front());
    const bool c1_control = width == 2 && lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
    if (width == 0 || lead < 0x20 || lead == 0x7F || c1_control) {
      width = 1;
      append_hex(out += "\\x", text.substr(0, 1));
    } else {
      out += text.substr(0, width);
    }
    text.remove_prefix(width);
  }
  return out;
}

/// What pasting and `.env` files leave around a value.
constexpr std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(space) + 1);
  return text.empty() ? text : text.substr(text.find_first_not_of(space));
}

/// Removes the text up to the first `separator`, and that too, and returns the former.
constexpr std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(front.size() == text.size() ? text.size() : front.size() + separator.size());
  return front;
}

/// ASCII only, whatever the host's locale.
inline std::string lower_case(std::string_view text) {
  std::string out{text};
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

}  // namespace outbox::detail
