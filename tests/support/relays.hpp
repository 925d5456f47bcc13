#pragma once
#include <functional>
#include <utility>

#include "support/at_exit.hpp"
#include "support/checks.hpp"

namespace support {

/// What the fixtures of every database have.
class WithRelays : public testing::Test {
 public:
  Log log;
  const outbox::testing::RecordingPublisher recorder{};

  /// The defaults, with shorter waits.
  outbox::RelayOptions quick() {
    return {
        .retry = {.initial = 20ms, .cap = 200ms}, .reconnect = {.initial = 10ms, .cap = 200ms}, .log = log.logger()};
  }

  template <class Publisher>
  static outbox::Relay<Publisher> start(const outbox::Store& from, Publisher publisher, outbox::RelayOptions options) {
    outbox::Relay relay{from, std::move(publisher), std::move(options)};
    relay.start();
    return relay;
  }

  [[nodiscard]] testing::AssertionResult falls_to(long count, const std::function<long()>& pending) const {
    if (eventually([&] { return pending() == count; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << pending() << " are pending. The log:\n" << log.text();
  }

  [[nodiscard]] testing::AssertionResult arrive(std::size_t count) const {
    if (eventually([&] { return recorder.delivered().size() >= count; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << recorder.delivered().size() << " arrived. The log:\n" << log.text();
  }

  [[nodiscard]] testing::AssertionResult logs(std::string_view words) const {
    static_cast<void>(eventually([&] { return has(log.text(), words); }));
    return has(log.text(), words);
  }
};

}  // namespace support
