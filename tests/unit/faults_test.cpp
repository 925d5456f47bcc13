#include "support/intercepted.hpp"

#include "support/stepped.hpp"

namespace support {
namespace {

using outbox::detail::Engine;
using outbox::testing::MemoryConnection;

TEST(Faults, claim_whose_reply_was_lost_is_not_taken_for_an_unbroken_lease) {
  // Only the database's clock jumps, so no audit comes to the rescue.
  const outbox::testing::FakeClock relay_clock;
  const outbox::testing::FakeClock database_clock;
  const outbox::testing::MemoryStore store{database_clock};
  const outbox::testing::RecordingPublisher recorder;
  const outbox::RelayOptions options{.lease = 300ms, .log = {}};
  int claims = 0;
  Engine engine{losing_replies(store, [&](std::string_view call) { return call == "claim" && ++claims == 2; }),
                outbox::detail::routing_of(recorder), options, [&] { return relay_clock.now(); }, 1};
  const auto run_briefly = [&] {
    std::mutex mutex;
    Engine::Lock lock{mutex};
    for (std::size_t turn = 0; turn < 30 * engine.roles(); ++turn) {
      const std::size_t role = turn % engine.roles();
      if (engine.due(role, relay_clock.now()) <= relay_clock.now()) engine.turn(role, relay_clock.now(), lock);
      if (role == 0) relay_clock.advance(10ms);
    }
  };
  engine.start({});
  run_briefly();

  database_clock.advance(1s);
  MemoryConnection connection{store};
  outbox::Transaction transaction{&connection};
  transaction.write(numbered(2, 1));
  transaction.commit();
  recorder.answer_next(Outcome::refused("once"));
  outbox::testing::ManualRelay{store, recorder, options}.step();

  database_clock.advance(2s);
  relay_clock.advance(300ms);
  run_briefly();
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"1", "2"}));
}

}  // namespace
}  // namespace support
