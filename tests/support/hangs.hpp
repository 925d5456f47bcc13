#pragma once
#include <atomic>
#include <filesystem>
#include <optional>

#include "support/proxy.hpp"
#include "support/relays.hpp"

namespace support {

inline long thread_count() { return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {}); }

/// Has `proxy` fall silent after none of a relay's packets, then after one, and so on, and destroys the relay each
/// time. So it hangs at every step of connecting, logging in and working, until it gets far enough to be `done`.
inline void destroy_at_every_hang(Proxy& proxy, const auto& start_relay, const std::function<bool()>& done) {
  const long threads = thread_count();
  std::atomic<int> left = 0;
  const AtExit rule = proxy.follow([&](Proxy::Flow flow, std::string& bytes) {
    if (flow == Proxy::Flow::to_server && !bytes.empty()) --left;
    return left < 0 ? Proxy::Verdict::swallow : Proxy::Verdict::pass;
  });
  // Far in, the connections take their turns in any order, so not every count is a new kind of hang.
  for (int passed = 0; !done(); passed += 1 + passed / 12) {
    left = passed;
    std::optional relay{start_relay()};
    ASSERT_TRUE(eventually([&] { return left < 0 || done(); })) << passed;
    const auto began = Clock::now();
    relay.reset();
    ASSERT_LT(seconds_since(began), 5) << "fifty times the deadline, after " << passed << " packets";
    proxy.hang_up();
  }
  // What was left behind ends with its socket.
  EXPECT_TRUE(eventually([&] { return thread_count() <= threads + 1; })) << thread_count() << " for " << threads;
}

}  // namespace support
