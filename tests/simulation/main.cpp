// simulation [COUNT [FIRST_SEED]]
#include <cstdint>
#include <exception>
#include <iostream>
#include <memory>
#include <outbox/core/url.hpp>
#include <string>

#include "simulation/world.hpp"

int main(int argc, char** argv) {
  const auto argument = [&](int place, const char* otherwise) {
    return outbox::detail::parse_number<std::uint32_t>(argc > place ? argv[place] : otherwise).value_or(0);
  };
  const std::uint32_t count = argument(1, "10000");
  const std::uint32_t first = argument(2, "1");
  if (argc > 3 || count == 0 || first == 0) {
    std::cerr << "usage: ./dev simulate [COUNT [FIRST_SEED]], both from 1\n";
    return 2;
  }
  simulation::Reach reach;
  std::string breach;
  std::uint32_t seed = first;
  try {
    const auto fibers = std::make_unique<simulation::Fibers>();
    while (seed - first < count && (breach = simulation::World{seed, *fibers, reach}.run()).empty()) ++seed;
  } catch (const std::exception& error) {
    breach = error.what();
  }
  if (!breach.empty()) {
    std::cerr << breach << "\nTo see it again: ./dev simulate 1 " << seed << "\n";
    return 1;
  }
  std::cout << count << " seeds kept every guarantee, with " << reach.messages << " messages, " << reach.receipts
            << " receipts and " << reach.steps_with_two_holders
            << " steps in which two relays believed they held the lease\n";
  return count < 100 || (reach.receipts > 0 && reach.steps_with_two_holders > 0) ? 0 : 1;
}
