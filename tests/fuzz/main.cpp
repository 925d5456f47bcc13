// For libFuzzer, through ./dev fuzz. With OUTBOX_PROPERTY it is the target for the property of that name. Without, it
// writes each property's samples into a folder of its name, in the current one.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "property/all.hpp"

namespace {
bool (*check)(std::string_view) = nullptr;
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* wanted = std::getenv("OUTBOX_PROPERTY");
  for (const property::Property& each : property::all()) {
    if (wanted != nullptr) {
      if (each.name == wanted) check = each.check;
      continue;
    }
    std::filesystem::create_directory(each.name);
    for (std::size_t i = 0; i < each.samples.size(); ++i)
      std::ofstream{each.name + "/sample-" + std::to_string(i)} << each.samples[i];
  }
  if (check == nullptr) std::exit(wanted == nullptr ? 0 : 2);
  return 0;
}
// NOLINTEND(concurrency-mt-unsafe)

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  check({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
