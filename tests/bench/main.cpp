#include <algorithm>
#include <array>
#include <exception>
#include <iostream>
#include <string_view>
#include <thread>
#include <utility>

#include "bench/brokers.hpp"
#include "bench/delays.hpp"
#include "bench/drain.hpp"
#include "bench/latency.hpp"
#include "bench/operations.hpp"
#include "bench/postgres.hpp"
#include "bench/routes.hpp"
#include "bench/wakeups.hpp"
#include "bench/write.hpp"

int main(int argc, char** argv) try {
  if (argc == 5 && std::string_view{argv[1]} == "insert") {
    // The writer of "wakeups", which must be another process.
    bench::insert_plainly(argv[2], std::stoi(argv[3]), std::chrono::milliseconds{std::stoi(argv[4])}, std::cout, [] {});
    return 0;
  }
  using Part = std::pair<std::string_view, void (*)()>;
  const std::array<Part, 12> parts{{{"drain", bench::drain_part},
                                    {"blocked", bench::blocked_part},
                                    {"shapes", bench::shapes_part},
                                    {"memory", bench::memory_part},
                                    {"write", bench::write_part},
                                    {"routes", bench::routes_part},
                                    {"flood", bench::flood_part},
                                    {"operations", bench::operations_part},
                                    {"postgres", bench::postgres_part},
                                    {"delays", bench::delays_part},
                                    {"wakeups", bench::wakeups_part},
                                    {"brokers", bench::brokers_part}}};
  if (argc > 2 || (argc == 2 && std::ranges::count(parts, argv[1], &Part::first) == 0)) {
    std::cerr << "usage: ./dev bench "
                 "[drain|blocked|shapes|memory|write|routes|flood|operations|postgres|delays|wakeups|brokers]\n";
    return 2;
  }

  // Redis's default. An fsync for every command would flatter us, as the poller sends them one by one.
  support::Redis{}.call({"CONFIG", "SET", "appendonly", "no"});
  std::cout << "Server " << support::Sql{support::mysql_server().url()}.value("SELECT VERSION()") << ", client "
            << mysql_get_client_info() << ", " << std::thread::hardware_concurrency() << " cores\n";
  for (const auto& [name, run] : parts) {
    if (argc == 1 || name == argv[1]) run();
  }
  return bench::missed_targets() == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "The benchmark failed: " << error.what() << "\n";
  return 1;
}
