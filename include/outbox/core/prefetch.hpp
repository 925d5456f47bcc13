#pragma once
// One thread fills a row and another sends it, so each of its cache lines has to cross between cores, there and back.
// Asked for early, they cross side by side.
#include <algorithm>
#include <cstddef>
#include <string>

#include "outbox/core/delivery.hpp"

namespace outbox::detail {

/// Past the first few lines the processor reads ahead by itself.
inline void prefetch(const void* start, std::size_t bytes) {
  constexpr std::size_t line = 64;
  const auto* first = static_cast<const char*>(start);
  bytes = std::min(bytes, 8 * line);
  for (std::size_t at = 0; at < bytes; at += line) __builtin_prefetch(first + at, 1);
  __builtin_prefetch(first + bytes, 1);
}

/// The fields that are usually too long to lie in the message itself.
inline void prefetch_text(const Delivery& message) {
  for (const std::string* text : {&message.message_id, &message.destination}) prefetch(text->data(), text->size());
  prefetch(message.payload.data(), message.payload.size());
}

}  // namespace outbox::detail
