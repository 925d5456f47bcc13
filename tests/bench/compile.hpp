#pragma once
// What our headers add to the time that a service's file takes to compile.
#include <fstream>
#include <string>

#include "bench/bed.hpp"

namespace bench {

inline double seconds_to_compile(const std::string& source, const std::string& optimisation) {
  const std::string file = server_file("compiled.cpp");
  std::ofstream{file} << source;
  Runs seconds;
  for (int run = 0; run < runs(); ++run) {
    const auto began = Clock::now();
    output_of({OUTBOX_COMPILER, "-std=c++23", optimisation, std::string{"-I"} + OUTBOX_SOURCE + "/include",
               std::string{"-I"} + OUTBOX_MYSQL_INCLUDE_DIR, "-c", file, "-o", file + ".o"});
    seconds.push_back(seconds_since(began));
  }
  return seconds.median();
}

inline void compile_part() {
  const std::string yardstick = "#include <mysql.h>\n#include <chrono>\n#include <string>\n#include <vector>\n";
  const std::string header = "#include <outbox/mysql_writer.hpp>\n";
  const std::string write = R"(void place(MYSQL* db) {
    outbox::OutboxWriter{db}.write({.aggregate_type = "Order", .aggregate_id = 7, .payload = "{}"});
  })";
  const std::string relay = R"(#include <outbox/mysql.hpp>
    #include <outbox/redis.hpp>
    void serve(const outbox::MySqlStore& store) { outbox::Relay{store, outbox::RedisPublisher{"redis://a"}}.start(); }
    outbox::MySqlStore open_store() { return outbox::MySqlStore{"mysql://a@b/c"}; })";
  for (const char* optimisation : {"-O0", "-O2"}) {
    heading(std::string{"Seconds to compile one file with "} + optimisation);
    const double least = seconds_to_compile(yardstick, optimisation);
    report("<mysql.h>, <chrono>, <string> and <vector>", fixed(least, 2));
    report("<outbox/mysql_writer.hpp>", fixed(seconds_to_compile(header, optimisation), 2));
    const double writer = seconds_to_compile(header + write, optimisation);
    report("  and a call of write", fixed(writer, 2));
    at_most("  that against the four headers", writer / least, 2);
    report("a store, a relay and Redis", fixed(seconds_to_compile(relay, optimisation), 2));
  }
}

}  // namespace bench
