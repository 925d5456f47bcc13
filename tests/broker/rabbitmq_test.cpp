#include "support/brokers.hpp"

namespace support {
namespace {

using outbox::RabbitMqPublisher;
using outbox::detail::rabbitmq::text_entry;

/// An exchange and a queue that are both called `name`.
class RabbitMq : public OnServers {
 public:
  const Address server = server_address("rabbitmq");
  const Rabbit rabbit;
  RabbitMqPublisher publisher{server.url(), {.exchange = name}};

  RabbitMq() {
    rabbit.declare_exchange(name);
    rabbit.declare_queue(name, name);
  }

  [[nodiscard]] std::size_t take_all() const { return Rabbit{}.drain(name).size(); }

  /// A publisher whose account has these rights, as patterns.
  [[nodiscard]] RabbitMqPublisher as_user(const std::string& configure, const std::string& write) const {
    rabbitmqctl({"add_user", name, "s3cret"});
    rabbitmqctl({"set_permissions", name, configure, write, ""});
    return RabbitMqPublisher{server.as(name + ":s3cret").url(), {.exchange = name}};
  }
};
using ExclusiveRabbitMq = RabbitMq;

TEST(RabbitMqUrl, that_makes_no_sense_is_refused) {
  const std::vector<std::pair<std::string, const char*>> cases{
      {"redis://app:s3cret@mq", "amqp://"},
      {"amqp://s3cret@mq", "both a user and a password"},
      {"amqp://app:s3cret@mq?heartbeat=soon", "heartbeat"},
      {"amqp://app:s3cret@mq?verify=verify_none", "other than exchange"},
      {"amqp://app:s3cret@one,two", "more than one host"},
      {"amqp://mq?exchange=" + std::string(256, 'x'), "255 bytes"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second, [&] { RabbitMqPublisher{entry.first}; }));
  }
}

TEST_F(RabbitMq, java_client_reads_our_properties) {
  rabbit.declare_exchange("outbox");
  rabbit.declare_queue("outbox.event." + name, "outbox");
  const outbox::Headers headers{
      {"Content-Type", "application/json"}, {"traceparent", "00-ab-cd-01"}, {"city", "Zürich"}};
  const Texts ids =
      db.commit({{.aggregate_type = name, .aggregate_id = 7, .event_type = "Made", .payload = "{}", .headers = headers},
                 {.aggregate_type = name, .aggregate_id = 7, .payload = std::string{"\0\xFF", 2}}});
  const auto relay = start(store, RabbitMqPublisher{server.url()}, quick());
  ASSERT_TRUE(drains());
  nlohmann::json full{{"exchange", "outbox"}, {"routing_key", "outbox.event." + name}, {"delivery_mode", 2}};
  nlohmann::json bare = full;
  full.update({{"message_id", ids[0]},
               {"type", "Made"},
               {"content_type", "application/json"},
               {"headers", headers},
               {"body", "7b7d"}});
  bare.update(
      {{"message_id", ids[1]}, {"type", nullptr}, {"content_type", nullptr}, {"headers", nullptr}, {"body", "00ff"}});
  EXPECT_EQ(witness({"amqp-read", server.url(), "outbox.event." + name}), (std::vector{full, bare}));
}

TEST_F(RabbitMq, message_that_reaches_no_queue_is_refused_even_if_it_shares_its_id) {
  std::vector batch{to(name), to("nowhere", 100'000), to(name), to("nowhere"), to("nowhere")};
  for (Delivery& message : batch) message.message_id = "the same";
  const Texts lines = send(publisher, batch);
  for (const std::size_t i : {1U, 3U, 4U}) EXPECT_TRUE(is(lines.at(i), "refused", "no queue bound to 'nowhere'"));
  EXPECT_EQ(std::ranges::count(lines, "delivered"), 2);

  rabbit.declare_queue(name + ".late", name);
  batch.front().destination = name + ".late";
  EXPECT_EQ(send(publisher, {batch.front()}), Texts{"delivered"});
}

TEST_F(RabbitMq, nack_of_a_full_queue_is_a_refusal) {
  rabbit.declare_queue(name + ".full", name,
                       {text_entry("x-overflow", "reject-publish"),
                        {Rabbit::bytes_of("x-max-length"), {AMQP_FIELD_KIND_I32, {.i32 = 1}}}});
  const Texts lines = send(publisher, {to(name + ".full"), to(name + ".full"), to(name)});
  EXPECT_TRUE(is(lines.at(1), "refused", "nack"));
  EXPECT_EQ(std::ranges::count(lines, "delivered"), 2);
}

TEST_F(RabbitMq, what_amqp_cannot_carry_is_refused_before_it_is_sent) {
  const std::string long_text(256, 'x');
  std::vector batch{to(long_text),
                    to(name),
                    to(name),
                    to(name, 1, {{long_text, ""}}),
                    to(name, 1, {{"BCC", "x"}}),
                    to(name, 1, {{"a", std::string(131'072, 'x')}}),
                    to(name, 1, {{long_text.substr(1), std::string(60'000, 'x')}})};
  batch[1].message_id = long_text;
  batch[2].event_type = long_text;
  const Texts lines = send(publisher, batch);
  const Texts causes{"the destination", "the message id", "the event type", "the header name", "'BCC'", "frame_max"};
  for (std::size_t i = 0; i < causes.size(); ++i) EXPECT_TRUE(is(lines.at(i), "refused", causes[i]));
  EXPECT_EQ(lines.back(), "delivered");
  EXPECT_EQ(take_all(), 1U);
}

TEST_F(RabbitMq, forbidden_routing_key_closes_the_channel_once_and_only_its_message_is_refused) {
  RabbitMqPublisher limited = as_user("", ".*");
  rabbitmqctl({"set_topic_permissions", name, name, "^" + name + "$", ""});
  std::vector<Delivery> batch(100);
  std::ranges::generate(batch, [&] { return to(name); });
  batch[50].destination = "forbidden";
  for (int round = 0; round < 2; ++round) {
    const Texts lines = send(limited, batch);
    EXPECT_TRUE(is(lines.at(50), "refused", "access to topic 'forbidden'"));
    EXPECT_EQ(std::ranges::count(lines, "delivered"), 99);
    // The first closing may repeat what it caught unconfirmed.
    EXPECT_TRUE(round == 0 ? take_all() >= 99 : take_all() == 99);
  }
}

TEST_F(RabbitMq, wrong_password_host_or_rights_are_unavailable) {
  EXPECT_TRUE(
      is(send(RabbitMqPublisher{server.as("dev:s3cret").url()}, {to(name)}).at(0), "unavailable", "Login was refused"));
  EXPECT_TRUE(is(send(RabbitMqPublisher{server.in("absent").url()}, {to(name)}).at(0), "unavailable", "vhost absent"));
  for (const std::string& line : send(as_user("", "^other$"), {to(name), to(name)})) {
    EXPECT_TRUE(is(line, "unavailable", "access to exchange"));
  }
}

TEST_F(RabbitMq, missing_exchange_is_declared_durable_and_again_after_it_is_deleted) {
  EXPECT_EQ(send(publisher, {to(name)}), Texts{"delivered"});
  amqp_exchange_delete(rabbit.get(), 1, Rabbit::bytes_of(name), 0);
  EXPECT_TRUE(is(send(publisher, {to(name)}).at(0), "unavailable", "no exchange"));
  EXPECT_TRUE(is(send(publisher, {to(name)}).at(0), "refused", "no queue bound"));
  rabbit.declare_queue(name, name);
  // This would fail if it were of another kind.
  rabbit.declare_exchange(name);
  EXPECT_EQ(send(publisher, {to(name)}), Texts{"delivered"});
}

TEST_F(RabbitMq, url_names_the_virtual_host_and_an_exchange_of_any_type) {
  rabbitmqctl({"add_vhost", "a/" + name});
  rabbitmqctl({"set_permissions", "-p", "a/" + name, "dev", ".*", ".*", ".*"});
  const Rabbit inside{"a/" + name};
  inside.declare_exchange("all", "fanout");
  inside.declare_queue("inbox", "all");
  EXPECT_EQ(send(RabbitMqPublisher{server.in("a%2F" + name).url("?exchange=all")}, {to("any")}), Texts{"delivered"});
  EXPECT_EQ(send(RabbitMqPublisher{server.in("a%2F" + name).url("?exchange=")}, {to("inbox")}), Texts{"delivered"});
  EXPECT_EQ(inside.drain("inbox").size(), 2U);
}

TEST_F(RabbitMq, heartbeats_keep_an_idle_connection_open) {
  const Proxy proxy{server.port};
  const auto relay =
      start(store, RabbitMqPublisher{server.at(proxy.port()).url("?heartbeat=2"), {.exchange = name}}, quick());
  for (const auto pause : {0s, 8s}) {
    std::this_thread::sleep_for(pause);
    commit(numbered(1, 1));
    ASSERT_TRUE(drains());
  }
  EXPECT_EQ(proxy.connections(), 1);
}

TEST(RabbitMqConfirms, come_in_any_order_and_may_cover_earlier_ones) {
  const std::vector messages{to("a"), to("b"), to("c"), to("d")};
  outbox::detail::rabbitmq::Confirms confirms;
  for (const Delivery& message : messages) confirms.sent(message, {});
  const auto settle = [&](std::uint64_t tag, bool multiple) {
    std::string names;
    for (const auto& [message, returned] : confirms.settle(tag, multiple))
      names += message->destination + (returned ? "!" : "");
    return names;
  };
  confirms.returned(messages[2].message_id, "c");
  EXPECT_EQ(settle(2, false), "b");
  EXPECT_EQ(settle(2, false), "");
  EXPECT_EQ(settle(3, true), "ac!");
  confirms.sent(messages[2], {});
  EXPECT_EQ(settle(5, true), "dc");
}

TEST_F(ExclusiveRabbitMq, alarm_is_an_outage_on_one_connection_that_ends_with_it) {
  const Proxy proxy{server.port};
  const auto relay =
      start(store, RabbitMqPublisher{server.at(proxy.port()).url(), {.exchange = name, .timeout = 1h}}, quick());
  {
    rabbitmqctl({"set_vm_memory_high_watermark", "0"});
    const AtExit restore{[] { rabbitmqctl({"set_vm_memory_high_watermark", "0.4"}); }};
    commit(numbered(100, 10));
    ASSERT_TRUE(eventually([&] { return log.lines() > 5; }));
    EXPECT_TRUE(has(relay.stats().routes.at(0).error, "blocks publishers: low on memory"));

    // The socket fills up before the broker's notice can be read.
    const std::vector<Delivery> large(400, to(name + ".none", 60'000));
    EXPECT_TRUE(is(send(RabbitMqPublisher{server.url(), {.exchange = name, .timeout = 1s}}, large).back(),
                   "unavailable", "stalled"));
  }
  ASSERT_TRUE(drains());
  EXPECT_EQ(db.count("attempts > 0"), 0);
  EXPECT_EQ(proxy.connections(), 1);
}

}  // namespace
}  // namespace support
