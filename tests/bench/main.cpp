#include <algorithm>
#include <array>
#include <exception>
#include <iostream>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "bench/backlog.hpp"
#include "bench/blocked.hpp"
#include "bench/brokers.hpp"
#include "bench/compile.hpp"
#include "bench/delays.hpp"
#include "bench/drain.hpp"
#include "bench/live.hpp"
#include "bench/memory.hpp"
#include "bench/operations.hpp"
#include "bench/postgres.hpp"
#include "bench/routes.hpp"
#include "bench/scale.hpp"
#include "bench/shapes.hpp"
#include "bench/wakeups.hpp"
#include "bench/write.hpp"

int main(int argc, char** argv) try {
  if (argc == 5 && std::string_view{argv[1]} == "insert") {
    // The writer of "wakeups", which must be another process.
    bench::insert_plainly(argv[2], std::stoi(argv[3]), std::chrono::milliseconds{std::stoi(argv[4])}, std::cout, [] {});
    return 0;
  }
  using Part = std::pair<std::string_view, void (*)()>;
  const std::array<Part, 17> parts{{{"drain", bench::drain_part},
                                    {"live", bench::live_part},
                                    {"write", bench::write_part},
                                    {"scale", bench::scale_part},
                                    {"snapshot", bench::snapshot_part},
                                    {"blocked", bench::blocked_part},
                                    {"memory", bench::memory_part},
                                    {"routes", bench::routes_part},
                                    {"flood", bench::flood_part},
                                    {"operations", bench::operations_part},
                                    {"postgres", bench::postgres_part},
                                    {"delays", bench::delays_part},
                                    {"hot-key", bench::hot_key_part},
                                    {"brokers", bench::brokers_part},
                                    {"shapes", bench::shapes_part},
                                    {"wakeups", bench::wakeups_part},
                                    {"compile", bench::compile_part}}};
  std::vector<std::string_view> wanted{argv + 1, argv + argc};
  bench::quick() = std::erase(wanted, "--quick") > 0;
  if (std::ranges::any_of(wanted,
                          [&](std::string_view name) { return !std::ranges::contains(parts, name, &Part::first); })) {
    std::cerr << "usage: ./dev bench [--quick] [PART]...\nThe parts:";
    for (const Part& part : parts) std::cerr << ' ' << part.first;
    std::cerr << '\n';
    return 2;
  }

  // Redis's default. An fsync for every command would flatter us, as the poller sends them one by one.
  support::Redis{}.call({"CONFIG", "SET", "appendonly", "no"});
  std::cout << "Server " << support::Sql{support::mysql_server().url()}.value("SELECT VERSION()") << ", client "
            << mysql_get_client_info() << ", " << std::thread::hardware_concurrency() << " cores\n";
  for (const auto& [name, run] : parts) {
    if (wanted.empty() || std::ranges::contains(wanted, name)) run();
  }
  return bench::missed_targets() == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "The benchmark failed: " << error.what() << "\n";
  return 1;
}
