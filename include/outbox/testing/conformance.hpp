#pragma once
#include <array>
#include <chrono>
#include <cstddef>
#include <exception>
#include <string>
#include <thread>
#include <vector>

#include "outbox/testing/subject.hpp"
#include "outbox/testing/trial.hpp"

namespace outbox {
namespace detail::conformance {

using testing::Link;
using Repeats = Trial::Repeats;

inline void exact_bytes(Trial& trial) {
  std::string bytes(trial.subject().large_bytes, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i + i / 256);
  trial.write({trial.message("1", ""), trial.message("1", bytes.substr(0, 256)), trial.message("2", bytes, 1),
               trial.message("\xF0\x9F\x93\xA6", "{ \"a\" : 1.0 }\r\n")});
  trial.start();
  trial.await_delivery();
  trial.audit(Repeats::forbidden);
}

inline void headers(Trial& trial) {
  Message message = trial.message("1", "1");
  message.headers = {{"traceparent", "00-1f2e3d4c5b6a79880102030405060708-a1b2c3d4e5f60718-01"},
                     {"tracestate", "shop=a:1,bank=%2F"},
                     {"empty", ""},
                     {"city", "Z\xC3\xBCrich, \"old town\""}};
  trial.write({message});
  trial.start();
  trial.await_delivery();
  trial.audit(Repeats::forbidden);
}

inline void order(Trial& trial) {
  trial.write_numbered(1000, 20);
  trial.start();
  trial.await_delivery();
  trial.audit(Repeats::forbidden);
}

inline void refusal(Trial& trial) {
  Message spoiled = trial.message("spoiled", "1");
  trial.subject().spoil(spoiled);
  trial.write_numbered(50, 50);
  trial.write({spoiled, trial.message("spoiled", "2")});
  trial.write_numbered(49, 49);
  trial.start();
  trial.await("the spoiled message to be refused twice, and those of other keys to be delivered",
              [&] { return trial.store().pending() == 2 && trial.store().messages().at(50).attempts >= 2; });
  trial.stop();
  Trial::require(trial.store().messages().at(50).last_error != "refused without a reason", "a refusal gave no reason");
  trial.audit(Repeats::forbidden);
}

inline void outage(Trial& trial) {
  trial.subject().set_link(Link::down);
  trial.write_numbered(2000, 20);
  trial.start(std::chrono::seconds{3});
  trial.await_outage();
  trial.subject().set_link(Link::up);
  trial.await("a first delivery", [&] { return trial.store().pending() < 2000; });
  trial.subject().set_link(Link::down);
  trial.write_numbered(100, 20);
  trial.await_outage();
  trial.subject().set_link(Link::up);
  trial.await_delivery();
  trial.audit(Repeats::allowed);
}

inline void connect(Trial& trial, std::chrono::milliseconds timeout) {
  trial.write_numbered(2, 2);
  trial.start(timeout);
  trial.await_delivery();
}

inline void silence(Trial& trial) {
  connect(trial, std::chrono::seconds{3});
  trial.subject().set_link(Link::silent);
  trial.write_numbered(100, 20);
  trial.await_outage();
  Trial::require(trial.store().pending() == 100, "a message was reported delivered with no answer from the broker");
  trial.subject().set_link(Link::down);
  trial.subject().set_link(Link::up);
  trial.await_delivery();
  trial.audit(Repeats::allowed);
}

inline void stop(Trial& trial) {
  connect(trial, std::chrono::seconds{60});
  trial.subject().set_link(Link::silent);
  trial.write_numbered(100, 100);
  std::this_thread::sleep_for(std::chrono::milliseconds{300});
  const auto began = std::chrono::steady_clock::now();
  trial.stop();
  Trial::require(std::chrono::steady_clock::now() - began < std::chrono::seconds{5},
                 "a stop with a deadline of 1 s took over 5 s; the publisher must heed its stop_token");
  Trial::require(trial.store().pending() == 100, "a message was reported delivered with no answer from the broker");
  for (const auto& row : trial.store().messages())
    Trial::require(row.attempts == 0, "the stop cost a message an attempt");
}

inline void idle_connection(Trial& trial) {
  connect(trial, std::chrono::seconds{30});
  trial.subject().set_link(Link::down);
  trial.subject().set_link(Link::up);
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
  trial.write_numbered(1, 1);
  trial.await_delivery();
  Trial::require(trial.last_warning().empty(),
                 "a connection that was closed while idle caused: " + trial.last_warning());
  trial.audit(Repeats::forbidden);
}

}  // namespace detail::conformance

namespace testing {

struct CheckResult {
  enum class Verdict { passed, failed, not_run };

  std::string name;
  Verdict verdict;
  std::string detail;  ///< Why it failed, or what the subject lacks for it.
};

/// Runs a publisher under a real relay and checks that it keeps the outbox's guarantees. It needs no test
/// framework, and takes some seconds.
inline std::vector<CheckResult> check_publisher(const Subject& subject) {
  detail::require_option(subject.publisher && subject.read, "a Subject needs both publisher and read");
  detail::require_option(subject.destinations[0] != subject.destinations[1],
                         "a Subject needs two different destinations");
  struct Check {
    const char* name;
    void (*run)(detail::Trial&);
    const char* lacks;
  };
  namespace checks = detail::conformance;
  const char* spoil = subject.spoil ? nullptr : "spoil";
  const char* link = subject.set_link ? nullptr : "set_link";
  const std::array<Check, 8> all{{{"exact_bytes", checks::exact_bytes, nullptr},
                                  {"headers", checks::headers, nullptr},
                                  {"order", checks::order, nullptr},
                                  {"refusal", checks::refusal, spoil},
                                  {"outage", checks::outage, link},
                                  {"silence", checks::silence, link},
                                  {"idle_connection", checks::idle_connection, link},
                                  {"stop", checks::stop, link}}};
  std::vector<CheckResult> results;
  for (const auto& [name, run, lacks] : all) {
    if (lacks != nullptr) {
      results.push_back({name, CheckResult::Verdict::not_run, std::string{"it needs Subject::"} + lacks});
      continue;
    }
    try {
      detail::Trial trial{subject};
      run(trial);
      results.push_back({name, CheckResult::Verdict::passed, {}});
    } catch (...) {
      results.push_back({name, CheckResult::Verdict::failed, detail::describe(std::current_exception())});
    }
    if (subject.set_link) subject.set_link(Link::up);
  }
  return results;
}

}  // namespace testing
}  // namespace outbox
