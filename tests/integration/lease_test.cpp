#include <atomic>
#include <latch>

#include "support/fixture.hpp"

namespace support {
namespace {

class Lease : public OnServers {
 public:
  outbox::RelayOptions with_lease(std::chrono::milliseconds lease) {
    auto options = quick();
    options.lease = lease;
    return options;
  }
};

TEST_F(Lease, is_renewed_during_sends_that_outlast_it) {
  commit(numbered(20, 1));
  recorder.answer_with([](const Delivery& message) {
    std::this_thread::sleep_for(message.payload == "3" ? 3s : 10ms);
    return Outcome::delivered();
  });
  const std::array relays{start(store, recorder, with_lease(2s)), start(store, recorder, with_lease(2s))};
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.attempts(), 20));
}

TEST_F(Lease, is_handed_over_on_stop_without_a_repeat) {
  commit(numbered(6000, 20));
  const auto redis = [] { return outbox::RedisPublisher{redis_server().url()}; };
  std::array relays{start(store, redis(), with_lease(1h)), start(store, redis(), with_lease(1h)),
                    start(store, redis(), with_lease(1h))};
  for (int handover = 0; handover < 2; ++handover) {
    auto* holder = relays.end();
    ASSERT_TRUE(eventually([&] {
      holder = std::ranges::find_if(relays, [](const auto& relay) { return relay.stats().holds_lease; });
      return holder != relays.end();
    }));
    commit(numbered(1000, 20, std::to_string(handover) + "-"));
    holder->stop();
  }
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(stream(), 8000));
}

TEST_F(Lease, holder_that_is_cut_off_mid_send_breaks_no_order_when_it_returns) {
  Proxy proxy{address.port};
  std::latch thaw{1};
  std::atomic<bool> frozen = false;
  const auto freezing = [&](const Delivery& message) {
    if (message.payload == "500") {
      proxy.set(Proxy::Verdict::cut);
      frozen = true;
      thaw.wait();
    }
    return recorder(message);
  };
  commit(numbered(2000, 10));
  const auto first = start(outbox::MySqlStore{address.at(proxy.port()).url()}, freezing, with_lease(1s));
  EXPECT_TRUE(eventually([&] { return frozen.load(); }));
  const auto second = start(store, recorder, with_lease(1h));
  EXPECT_TRUE(eventually([&] { return second.stats().delivered > 0; }));
  thaw.count_down();
  proxy.set(Proxy::Verdict::pass);

  ASSERT_TRUE(drains());
  ASSERT_TRUE(eventually([&] { return first.stats().lease_holder == second.stats().lease_holder; }));
  EXPECT_EQ(first.stats().delivered, 500U);
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2000, 500));
}

TEST_F(Lease, holder_that_was_replaced_early_does_not_overtake_a_row_that_its_successor_refused) {
  const auto stale = start(store, recorder, with_lease(1h));
  ASSERT_TRUE(eventually([&] { return stale.stats().holds_lease; }));
  // As if the database's clock had jumped, and another relay had taken over and refused the first message.
  db.run("UPDATE outbox_messages_state SET lease_holder = 'successor'");
  db.run("BEGIN");
  outbox::OutboxWriter{db.get()}.write(numbered(2, 1));
  db.run("UPDATE outbox_messages SET attempts = 1, next_attempt_at = UTC_TIMESTAMP() WHERE payload = '1'");
  db.run("COMMIT");
  ASSERT_TRUE(eventually([&] { return stale.stats().lease_holder == "successor" || !recorder.attempts().empty(); }));
  EXPECT_EQ(payloads(recorder.attempts()), Texts{});

  db.run("UPDATE outbox_messages_state SET lease_expires_at = NULL");
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.attempts()), (Texts{"1", "2"}));
}

TEST_F(Lease, deleted_row_is_reported_instead_of_standing_by_for_ever) {
  const auto relay = start(store, recorder, with_lease(300ms));
  ASSERT_TRUE(eventually([&] { return relay.stats().holds_lease; }));
  db.run("DELETE FROM outbox_messages_state");
  EXPECT_TRUE(logs("the row of 'outbox_messages_state'"));
}

}  // namespace
}  // namespace support
