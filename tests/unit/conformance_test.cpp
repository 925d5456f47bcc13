// The suite must catch a publisher that breaks a guarantee.
#include <outbox/conformance.hpp>

#include "support/checks.hpp"

namespace support {
namespace {

using outbox::testing::CheckResult;
using outbox::testing::Link;
using outbox::testing::RecordingPublisher;

/// A publisher with one flaw, or none, on a broker that is a list.
Outcome send(const std::string& flaw, Link link, const RecordingPublisher& broker, Delivery message) {
  if (link == Link::silent && flaw == "hopeful") return Outcome::delivered();
  if (link != Link::up) return flaw == "blaming" ? Outcome::refused("down") : Outcome::unavailable("down");
  if (message.payload == "bad") return flaw == "vague" ? Outcome::unavailable("no") : Outcome::refused("no");
  if (flaw == "textual") message.payload.resize(std::min(message.payload.find('\0'), message.payload.size()));
  if (flaw == "headless") message.headers.erase("traceparent");
  if (flaw == "stuttering" && message.payload == "999") static_cast<void>(broker(message));
  return broker(message);
}

/// The checks that it fails, and a dash for each that was not run.
std::string failures(const std::string& flaw, bool with_link = true) {
  const RecordingPublisher broker;
  std::atomic<Link> link = Link::up;
  const auto publish = [&](const Delivery& message) { return send(flaw, link, broker, message); };
  const auto read = [&](const std::string& destination) {
    std::vector<Message> messages;
    std::ranges::copy_if(broker.delivered(), std::back_inserter(messages),
                         [&](const Message& m) { return m.destination == destination; });
    if (flaw == "reversing") std::ranges::reverse(messages);
    return messages;
  };
  outbox::testing::Subject subject{.publisher = [&](auto /*timeout*/) { return publish; },
                                   .destinations = {"a", "b"},
                                   .read = read,
                                   .spoil = [](Message& message) { message.payload = "bad"; },
                                   .patience = 5s};
  if (with_link) subject.set_link = [&](Link state) { link = state; };
  std::string names;
  for (const CheckResult& result : outbox::testing::check_publisher(subject)) {
    if (result.verdict == CheckResult::Verdict::failed) names += result.name + " ";
    if (result.verdict == CheckResult::Verdict::not_run) names += "-";
  }
  return names;
}

TEST(Conformance, passes_a_sound_publisher) { EXPECT_EQ(failures(""), ""); }

TEST(Conformance, catches_what_arrives_changed_twice_or_out_of_order) {
  EXPECT_EQ(failures("textual", false), "exact_bytes ----");
  EXPECT_EQ(failures("headless", false), "headers ----");
  EXPECT_EQ(failures("stuttering", false), "order ----");
  EXPECT_TRUE(has(failures("reversing", false), "order "));
}

TEST(Conformance, catches_a_refusal_passed_off_as_an_outage) { EXPECT_EQ(failures("vague", false), "refusal ----"); }
TEST(Conformance, catches_an_outage_passed_off_as_a_refusal) { EXPECT_EQ(failures("blaming"), "outage silence stop "); }
TEST(Conformance, catches_delivery_without_an_answer) { EXPECT_EQ(failures("hopeful"), "silence stop "); }

}  // namespace
}  // namespace support
