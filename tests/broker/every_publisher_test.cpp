// What must hold for each publisher alike. A new one needs a line in `kinds`.
#include "support/brokers.hpp"
#include "support/hangs.hpp"

namespace support {
namespace {

using outbox::testing::Link;

struct Kind {
  std::string name;
  std::function<std::unique_ptr<Broker>()> broker;
  std::function<void(Message&)> spoil;
};

void PrintTo(const Kind& kind, std::ostream* out) { *out << kind.name; }

void enlarge(Message& message) { message.payload.resize(2U << 20U); }
void aim_at_a_string(Message& message) { Redis{}.call({"SET", message.destination = "not-a-stream", ""}); }

auto kinds() {
  return testing::Values(Kind{"redis", [] { return std::make_unique<RedisBroker>(); }, aim_at_a_string},
                         Kind{"rabbitmq", [] { return std::make_unique<RabbitBroker>(); }, enlarge},
                         Kind{"kafka", [] { return std::make_unique<KafkaBroker>(); }, enlarge},
                         Kind{"webhook", [] { return std::make_unique<WebhookBroker>(); }, enlarge});
}

class Publishers : public OnServers, public testing::WithParamInterface<Kind> {
 public:
  const std::unique_ptr<Broker> broker = GetParam().broker();
  const Address direct = broker->address("plain");
  const std::string destination = broker->new_destination();

  /// Kafka tells its clients where to connect, so its proxy has a listener and a port set aside.
  [[nodiscard]] Proxy new_proxy() const {
    if (GetParam().name != "kafka") return Proxy{direct.port};
    return Proxy{broker->address("behind-proxy").port, broker->address("proxy").port};
  }

  static std::vector<Message> bound_for(const std::string& place, std::vector<Message> messages) {
    for (Message& message : messages) message.destination = place;
    return messages;
  }

  /// Only some brokers carry the key, so it is worked out from the payloads of `numbered`.
  [[nodiscard]] std::vector<Delivery> arrivals(const std::string& place, int keys) const {
    std::vector<Delivery> all;
    for (Message& message : broker->read(place)) {
      message.aggregate_id = std::stoi(message.payload) % keys;
      static_cast<Message&>(all.emplace_back()) = std::move(message);
    }
    return all;
  }
};
INSTANTIATE_TEST_SUITE_P(Each, Publishers, kinds(), testing::PrintToStringParamName());

class Proxied : public Publishers {};
INSTANTIATE_TEST_SUITE_P(Each, Proxied, kinds(), testing::PrintToStringParamName());

class Alone : public Publishers {};
INSTANTIATE_TEST_SUITE_P(Exclusive, Alone, kinds(), testing::PrintToStringParamName());

TEST_P(Proxied, passes_the_conformance_suite) {
  Proxy proxy = new_proxy();
  const auto results = outbox::testing::check_publisher(
      {.publisher = [&](auto timeout) { return broker->publisher(direct.at(proxy.port()).url(), timeout); },
       .destinations = {destination, broker->new_destination()},
       .read = [&](const std::string& place) { return broker->read(place); },
       .spoil = GetParam().spoil,
       .set_link =
           [&](Link link) {
             using enum Proxy::Verdict;
             proxy.set(std::array{pass, cut, swallow}.at(static_cast<std::size_t>(link)));
             if (link == Link::down) proxy.hang_up();
           }});
  EXPECT_EQ(results.size(), 8U);
  for (const auto& result : results) {
    EXPECT_EQ(result.verdict, outbox::testing::CheckResult::Verdict::passed) << result.name << ": " << result.detail;
  }
}

TEST_P(Proxied, idle_connections_closed_by_database_and_broker_cost_no_failure) {
  Proxy database{address.port};
  Proxy proxy = new_proxy();
  outbox::RelayOptions options = quick();
  options.poll_interval = 1h;
  auto relay = start(outbox::MySqlStore{address.at(database.port()).url()},
                     broker->publisher(direct.at(proxy.port()).url(), 30s), options);
  for (int round = 1; round <= 3; ++round) {
    db.commit(bound_for(destination, {order(1, std::to_string(round))}));
    relay.notify();
    ASSERT_TRUE(drains());
    std::this_thread::sleep_for(700ms);
    database.hang_up();
    proxy.hang_up();
    std::this_thread::sleep_for(100ms);
  }
  EXPECT_TRUE(all_in_order(arrivals(destination, 1), 3));
  EXPECT_FALSE(has(log.text(), "unavailable"));
  EXPECT_EQ(db.count("attempts > 0"), 0);
}

TEST_P(Proxied, relay_can_be_destroyed_at_any_step_of_a_send) {
  Proxy proxy = new_proxy();
  db.commit(bound_for(destination, numbered(3, 1)));
  outbox::RelayOptions options = quick();
  options.stop_deadline = 100ms;
  // A stop this short may leave the lease taken.
  options.lease = 1s;
  destroy_at_every_hang(
      proxy, [&] { return start(store, broker->publisher(direct.at(proxy.port()).url(), 5min), options); },
      [&] { return db.pending() == 0; });
  EXPECT_TRUE(all_in_order(arrivals(destination, 1), 3, SIZE_MAX));
  EXPECT_EQ(db.count("attempts > 0"), 0);
}

TEST_P(Proxied, stop_with_1000_in_flight_while_broker_and_database_are_silent_leaves_them_pending) {
  std::atomic<std::size_t> swallowed = 0;
  Proxy database{address.port};
  Proxy proxy = new_proxy();
  outbox::RelayOptions options = quick();
  options.stop_deadline = 500ms;
  auto relay = start(outbox::MySqlStore{address.at(database.port()).url(), {.timeout = 1h}},
                     broker->publisher(direct.at(proxy.port()).url(), 5min), options);
  db.commit(bound_for(destination, numbered(1, 1)));
  ASSERT_TRUE(drains());
  const AtExit rule = proxy.follow([&](Proxy::Flow /*flow*/, std::string& bytes) {
    swallowed += bytes.size();
    return Proxy::Verdict::swallow;
  });
  db.commit(bound_for(destination, numbered(1000, 1000)));
  ASSERT_TRUE(eventually([&] { return relay.stats().buffered_bytes > 2800 && swallowed > 0; }))
      << "all read, some sent";
  database.set(Proxy::Verdict::swallow);
  const auto began = Clock::now();
  relay.stop();
  EXPECT_LT(seconds_since(began), 5) << "ten times the deadline";
  EXPECT_EQ(db.count("status = 'PENDING' AND attempts = 0"), 1000);
}

TEST_P(Publishers, hundred_messages_over_two_destinations_arrive_once_and_stay_so) {
  const std::string other = broker->new_destination();
  db.commit(bound_for(destination, numbered(50, 5)));
  db.commit(bound_for(other, numbered(50, 5)));
  outbox::RelayOptions options = quick();
  options.lease = 1s;
  const auto relay = start(store, broker->publisher(direct.url(), 3s), options);
  ASSERT_TRUE(drains());
  // Past every timer: the send timeout, the retries and the lease.
  std::this_thread::sleep_for(3500ms);
  EXPECT_TRUE(all_in_order(arrivals(destination, 5), 50));
  EXPECT_TRUE(all_in_order(arrivals(other, 5), 50));
}

TEST_P(Publishers, row_of_another_program_with_odd_headers_holds_only_its_key) {
  const auto insert = [&](const std::string& key, const std::string& headers) {
    db.run(
        "INSERT INTO outbox_messages (aggregate_type, aggregate_id, payload, destination, headers) VALUES ('Order', '" +
        key + "', '" + key + "', '" + destination + "', " + headers + ")");
  };
  insert("1", R"('{"n": 1, "deep": {"a": [null]}}')");
  insert("2", R"(JSON_OBJECT('CC', 'x', 'id', 'x', 'Host', 'x'))");
  insert("3", "NULL");
  const auto relay = start(store, broker->publisher(direct.url(), 30s), quick());
  // Redis has all headers in one field, where any will do.
  const long refused = GetParam().name == "redis" ? 0 : 1;
  ASSERT_TRUE(pending_falls_to(refused));
  EXPECT_TRUE(
      eventually([&] { return db.count("attempts > 0 AND last_error LIKE '%the header%rename it'") == refused; }));
  EXPECT_EQ(db.count("attempts > 0"), refused);
  if (refused == 0) return;
  const std::vector<Message> arrived = broker->read(destination);
  const auto odd = std::ranges::find_if(arrived, [](const Message& message) { return message.payload == "1"; });
  ASSERT_NE(odd, arrived.end());
  EXPECT_EQ(odd->headers.at("n") + odd->headers.at("deep"), R"(1{"a":[null]})");
}

TEST_P(Alone, message_over_the_limit_costs_its_neighbours_nothing_and_one_statement_releases_its_key) {
  const AtExit restore = set_in_redis("proto-max-bulk-len", "1mb");
  std::vector<Message> messages = bound_for(destination, numbered(101, 100));
  enlarge(messages.front());
  std::swap(messages[0], messages[50]);
  db.commit(messages);
  const auto relay = start(store, broker->publisher(direct.url(), 30s), quick());
  ASSERT_TRUE(pending_falls_to(2));
  ASSERT_TRUE(eventually([&] { return db.count("attempts >= 3") == 1; }));
  EXPECT_EQ(db.count("attempts > 0"), 1);
  EXPECT_TRUE(has(db.value("SELECT last_error FROM outbox_messages WHERE attempts > 0"), "2097152"));
  EXPECT_TRUE(all_in_order(arrivals(destination, 100), 99));

  db.run("UPDATE outbox_messages SET status = 'DEAD' WHERE attempts > 0");
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(arrivals(destination, 100), 100));
}

TEST_P(Alone, killed_with_50000_under_way_loses_none_keeps_order_and_charges_no_attempt) {
  constexpr int count = 50'000;
  constexpr int keys = 500;
  db.commit(bound_for(destination, numbered(count, keys)));
  // RabbitMQ saves the names of new quorum queues only now and then.
  if (GetParam().name == "rabbitmq") rabbitmqctl({"eval", "[dets:sync(T) || T <- dets:all()]."});
  const auto relay = start(store, broker->publisher(direct.url(), 3s), quick());
  ASSERT_TRUE(eventually([&] { return relay.stats().delivered >= 2000; }));
  broker->kill();
  const bool noticed = eventually([&] { return relay.stats().routes.at(0).unavailable_for.has_value(); });
  const auto delivered = relay.stats().delivered;
  broker->restart();
  ASSERT_TRUE(noticed && delivered < count) << delivered << " were delivered before the kill";

  ASSERT_TRUE(eventually([&] { return relay.stats().delivered == count; }, 4min)) << log.text();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(arrivals(destination, keys), count, std::size_t{3} * keys));
  EXPECT_EQ(db.count("attempts > 0"), 0) << log.text();
}

}  // namespace
}  // namespace support
