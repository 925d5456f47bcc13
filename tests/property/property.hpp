#pragma once
#include <outbox/core/error.hpp>
#include <outbox/core/text.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace property {

using outbox::detail::take_until;

/// Something that holds for any bytes. `check` throws if it does not, and says whether the product accepted them.
struct Property {
  std::string name;
  bool (*check)(std::string_view input);
  std::vector<std::string> samples;  ///< Sound inputs, to start from.
};

/// Between the parts of an input.
inline constexpr std::string_view separator = "<>";
inline std::string next_part(std::string_view& input) { return std::string{take_until(input, separator)}; }

inline void require(bool holds, const std::string& breach) {
  if (!holds) throw std::logic_error{breach};
}

/// False if `action` turns its input down, which it must do with an `outbox::Error` fit for a terminal.
inline bool accepts(const auto& action, std::string_view secret = {}) {
  try {
    action();
    return true;
  } catch (const outbox::Error& error) {
    const std::string words = error.what();
    require(error.kind() == outbox::ErrorKind::invalid_option || error.kind() == outbox::ErrorKind::invalid_message,
            "an error of the wrong kind: " + words);
    require(outbox::detail::printable(words, words.size()) == words, "an error is not one printable line");
    require(secret.empty() || !words.contains(secret), "a secret shows: " + words);
    return false;
  }
}

inline std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2))
    bytes += static_cast<char>(std::stoi(std::string{hex.substr(0, 2)}, nullptr, 16));
  return bytes;
}

}  // namespace property
