#pragma once
#include <sys/random.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <system_error>

#include "outbox/core/text.hpp"

namespace outbox::detail {

/// A UUIDv7. The random bits come straight from the kernel: a generator of our own would repeat
/// itself in the children of a fork.
inline std::string new_uuid() {
  std::array<unsigned char, 16> bytes{};
  if (getentropy(&bytes[6], 10) != 0) throw std::system_error{errno, std::generic_category(), "getentropy"};
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto ms = static_cast<std::uint64_t>(std::chrono::duration_cast<std::chrono::milliseconds>(now).count());
  for (std::size_t i = 0; i < 6; ++i) bytes[i] = static_cast<unsigned char>(ms >> (40 - 8 * i));
  bytes[6] = static_cast<unsigned char>((bytes[6] & 0x0FU) | 0x70U);
  bytes[8] = static_cast<unsigned char>((bytes[8] & 0x3FU) | 0x80U);

  std::string text;
  text.reserve(36);
  append_hex(text, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  for (const std::size_t at : {8U, 13U, 18U, 23U}) text.insert(at, 1, '-');
  return text;
}

}  // namespace outbox::detail
