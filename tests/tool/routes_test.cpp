#include "support/brokers.hpp"

namespace support {
namespace {

class ToolRoutes : public OnServers {
 public:
  RabbitBroker rabbit;
  const HttpServer web;
  const std::string amqp = server_address("rabbitmq").url();
  const std::string kafka = server_address("kafka").url();
};

TEST_F(ToolRoutes, relay_feeds_every_broker_from_one_table_while_one_route_is_down) {
  const std::string queue = rabbit.new_destination();
  const std::string topic = KafkaBroker{}.new_destination();
  Proxy down{redis_server().port};
  down.set(Proxy::Verdict::cut);
  for (const std::string& destination : Texts{"down.1", queue, topic, "hook", name}) {
    std::vector<Message> messages = numbered(destination == "down.1" ? 5000 : 100, 10);
    for (Message& message : messages) message.destination = destination;
    commit(messages);
  }
  Process tool{{program("outboxctl"), "relay", "--db", address.url(), "--route",
                "down.*=" + redis_server().at(down.port()).url(), "--route", queue + "=" + amqp,
                "--route=" + topic + " = " + kafka, "--route",
                "h*k=" + web.address("in").url(std::string{"?a=b#secret="} + webhook_secret), "--to",
                redis_server().url()}};
  ASSERT_TRUE(pending_falls_to(5000)) << tool.output();
  EXPECT_EQ(tool.end(SIGTERM), 0);
  EXPECT_TRUE(has(tool.output(), "route 'down.*' is unavailable"));
  EXPECT_EQ(rabbit.read(queue).size(), 100U);
  EXPECT_TRUE(all_in_order(stream(), 100));
  EXPECT_EQ(Kafka::read(topic).size(), 100U);
  EXPECT_EQ(messages_at(web, "/in").size(), 100U);
  EXPECT_TRUE(web.accepted().at(0).headers.contains("webhook-signature"));
}

TEST_F(ToolRoutes, come_from_the_environment_one_to_a_line_and_a_message_with_none_is_refused) {
  Message lost = order(2, "2");
  lost.destination = "elsewhere";
  commit({order(1, "1"), lost});
  const Process tool{{"env", "OUTBOX_ROUTES=\r\n  other=" + kafka + "\r\n  test_*=" + redis_server().url() + "\r\n",
                      program("outboxctl"), "relay", "--db", address.url()}};
  EXPECT_TRUE(eventually([&] { return db.count("last_error LIKE 'no route matches%elsewhere%'") == 1; }))
      << tool.output();
  EXPECT_TRUE(pending_falls_to(1));
  EXPECT_EQ(payloads(stream()), Texts{"1"});
}

TEST_F(ToolRoutes, travel_example_reaches_kafka_rabbitmq_and_a_webhook) {
  const Rabbit client;
  client.declare_exchange("outbox");
  client.declare_queue("payments.due", "outbox");
  const std::string output =
      output_of({"env", std::string{"PARTNER_SECRET="} + webhook_secret, "sh", "-c", R"(echo 1250 99 | "$@")", "sh",
                 program("travel"), address.url(), kafka, amqp, web.address("hook").url()});
  EXPECT_TRUE(has(output, "6 messages delivered"));
  const std::multiset<std::string> bookings{R"({"booking_id":1,"price_cents":1250})",
                                            R"({"booking_id":2,"price_cents":99})"};
  for (const Texts& arrived : {payloads(Kafka::read("travel.bookings")), payloads(client.drain("payments.due"))}) {
    EXPECT_EQ(std::multiset(arrived.begin(), arrived.end()), bookings);
  }
  EXPECT_EQ(messages_at(web, "/hook").size(), 2U);
}

}  // namespace
}  // namespace support
