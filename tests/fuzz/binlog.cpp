// For libFuzzer: ./dev fuzz
#include <cstdint>
#include <cstdlib>

#include "support/binlog_events.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  if (!support::binlog::survives({reinterpret_cast<const char*>(bytes), size})) std::abort();
  return 0;
}
