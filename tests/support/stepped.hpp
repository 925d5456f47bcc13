#pragma once
#include <vector>

#include "support/checks.hpp"

namespace support {

/// An outbox in memory, on a fake clock, with no jitter.
class Stepped : public testing::Test {
 public:
  outbox::testing::FakeClock clock;
  outbox::testing::MemoryStore store{clock};
  outbox::testing::RecordingPublisher recorder;
  Log log;
  outbox::RelayOptions options{.retry = {.jitter = 0}, .log = log.logger()};

  void commit(const std::vector<Message>& messages) const {
    outbox::testing::MemoryConnection connection{store};
    outbox::Transaction transaction{&connection};
    transaction.write(messages);
    transaction.commit();
  }

  /// Steps now and after each of the next seconds, and gives those in which the publisher was called.
  std::vector<int> seconds_with_attempts(outbox::testing::ManualRelay& relay, int seconds) const {
    std::vector<int> busy;
    for (int second = 0; second <= seconds; ++second) {
      if (second > 0) clock.advance(1s);
      const std::size_t before = recorder.attempts().size();
      relay.step();
      if (recorder.attempts().size() > before) busy.push_back(second);
    }
    return busy;
  }

  [[nodiscard]] Texts delivered() const { return payloads(recorder.delivered()); }
};

}  // namespace support
