#include <barrier>

#include "support/stepped.hpp"

namespace support {
namespace {

using outbox::Router;
using outbox::testing::ManualRelay;
using outbox::testing::RecordingPublisher;
using Routes = Stepped;

static_assert(outbox::Publisher<Router>);

Message to(const std::string& destination, const std::string& key = "") {
  return {.aggregate_type = "Order", .aggregate_id = key, .payload = destination, .destination = destination};
}

TEST(Pattern, has_stars_and_nothing_else_special) {
  using outbox::detail::matches;
  for (const char* pattern : {"*", "**", "a.b.a", "a*", "*a", "a*a", "a.*.a", "*b*", "a*.*.*a", "a.b.a*"}) {
    EXPECT_TRUE(matches(pattern, "a.b.a")) << pattern;
  }
  for (const char* pattern : {"", "a", "A*", "a?b?a", "[a]*", "b*", "*b", "a.b*b.a", "*a*a*a*"}) {
    EXPECT_FALSE(matches(pattern, "a.b.a")) << pattern;
  }
}

TEST_F(Routes, first_match_wins_and_no_match_is_refused) {
  const RecordingPublisher other;
  commit({to("pay.eu"), to("pay.us"), to("mail"), to("pay.eu")});
  ManualRelay relay{store, Router{}.add("pay.eu", other).add("pay.*", recorder), options};
  relay.step();
  EXPECT_EQ(payloads(other.delivered()), Texts(2, "pay.eu"));
  EXPECT_EQ(delivered(), Texts{"pay.us"});
  EXPECT_EQ(store.messages().at(2).last_error, "no route matches the destination 'mail'");
}

TEST_F(Routes, that_no_message_could_take_are_an_error) {
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "empty", [&] { Router{}.add("", recorder); }));
  for (const char* later : {"a.*", "a.b", "a.*.c"}) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "never be taken",
                      [&] { Router{}.add("a.*", recorder).add(later, recorder); }));
  }
  EXPECT_NO_THROW(Router{}.add("a.b", recorder).add("a.*", recorder).add("*", recorder));
}

TEST_F(Routes, stay_apart_when_nested_or_erased_and_each_has_its_own_outage) {
  const auto down = [](const Message& /*message*/) { return Outcome::unavailable("down"); };
  outbox::AnyPublisher erased = Router{}.add("a.*", Router{}.add("*.down", down).add("*", recorder)).add("*", recorder);
  commit({to("a.down", "1"), to("a.down", "2"), to("a.up", "1"), to("b", "1")});
  ManualRelay relay{store, std::move(erased), options};
  EXPECT_EQ(relay.step(), 2U);
  Texts routes;
  for (const auto& route : relay.stats().routes) routes.push_back(route.name + ":" + route.error);
  EXPECT_EQ(routes, (Texts{"a.* > *.down:down", "a.* > *:", "*:"}));
}

TEST_F(Routes, work_without_a_relay_too) {
  std::vector<Delivery> batch(3);
  batch[0].destination = batch[2].destination = "a";
  const auto outcomes = Router{}.add("a", recorder).publish_batch(batch);
  EXPECT_EQ(outcomes.at(1).kind, Outcome::Kind::refused);
  EXPECT_EQ(std::ranges::count(outcomes, Outcome::Kind::delivered, &Outcome::kind), 2);
}

TEST_F(Routes, one_that_blocks_holds_up_no_other) {
  const auto stuck = [](const Message& /*message*/, const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait(lock, stop, [] { return false; });
  };
  store = {};
  options.stop_deadline = 100ms;
  commit(std::vector(5000, to("stuck")));
  commit({to("free")});
  outbox::Relay relay{store, Router{}.add("stuck", stuck).add("*", recorder), options};
  relay.start();
  EXPECT_TRUE(eventually([&] { return store.pending() == 5000; }));
}

TEST_F(Routes, workers_call_a_callable_at_once_for_different_keys_and_keep_each_keys_order) {
  std::barrier together{4};
  std::atomic<int> calls = 0;
  recorder.answer_with([&](const Delivery& /*message*/) {
    if (++calls <= 4) together.arrive_and_wait();
    return Outcome::delivered();
  });
  store = {};
  options.workers = 4;
  commit(numbered(2000, 6));
  outbox::Relay relay{store, recorder, options};
  relay.start();
  ASSERT_TRUE(eventually([&] { return store.pending() == 0; }));
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2000));
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "workers", [&] { outbox::Relay{store, recorder, {.workers = 0}}; }));
}

}  // namespace
}  // namespace support
