#include "support/brokers.hpp"

namespace support {
namespace {

Texts codes(const std::vector<outbox::Finding>& findings) {
  Texts found;
  for (const outbox::Finding& finding : findings)
    found.push_back((finding.severity == outbox::Finding::Severity::problem ? "problem " : "note ") + finding.code);
  return found;
}

TEST(ExclusiveBrokerDoctor, names_each_way_in_which_redis_can_lose_an_entry) {
  const Redis redis;
  const outbox::RedisPublisher publisher{redis_server().url()};
  const auto with = [&](const Texts& bad, const Texts& good) {
    const auto set = [&](Texts settings) {
      settings.insert(settings.begin(), {"CONFIG", "SET"});
      redis.call(settings);
    };
    set(bad);
    const AtExit restore{[&] { set(good); }};
    return codes(publisher.doctor());
  };
  EXPECT_EQ(codes(publisher.doctor()), Texts{});
  EXPECT_EQ(with({"appendfsync", "everysec"}, {"appendfsync", "always"}), Texts{"problem appendfsync"});
  EXPECT_EQ(with({"maxmemory", "9gb", "maxmemory-policy", "allkeys-lru"},
                 {"maxmemory", "0", "maxmemory-policy", "noeviction"}),
            Texts{"problem maxmemory-policy"});
  EXPECT_EQ(with({"appendonly", "no"}, {"appendonly", "yes"}), Texts{"problem appendonly"});
  // Until the file is whole again, a later test that kills the server would lose entries.
  EXPECT_TRUE(eventually([&] {
    const std::string state = redis.call({"INFO", "persistence"})->str;
    return has(state, "aof_rewrite_in_progress:0") && has(state, "aof_rewrite_scheduled:0");
  }));

  redis.call({"ACL", "SETUSER", "limited", "on", ">s3cret", "+xadd"});
  EXPECT_EQ(codes(outbox::RedisPublisher{redis_server().as("limited:s3cret").url()}.doctor()),
            Texts{"note redis-config"});
  redis.call({"ACL", "DELUSER", "limited"});
}

TEST(BrokerDoctor, names_a_broker_that_is_down_and_says_what_it_cannot_see_of_rabbitmq) {
  Proxy down{redis_server().port};
  down.set(Proxy::Verdict::cut);
  const std::string at = "://127.0.0.1:" + std::to_string(down.port());
  EXPECT_EQ(codes(outbox::RedisPublisher{"redis" + at}.doctor()), Texts{"problem broker"});
  EXPECT_EQ(codes(outbox::RabbitMqPublisher{"amqp" + at}.doctor()), Texts{"problem broker"});
  EXPECT_EQ(codes(outbox::RabbitMqPublisher{server_address("rabbitmq").url()}.doctor()), Texts{"note rabbitmq-queues"});
}

TEST(BrokerDoctor, names_a_kafka_that_is_down_or_keeps_one_copy) {
  Proxy down{redis_server().port};
  down.set(Proxy::Verdict::cut);
  EXPECT_EQ(codes(outbox::KafkaPublisher{"kafka://127.0.0.1:" + std::to_string(down.port())}.doctor()),
            Texts{"problem broker"});
  EXPECT_EQ(codes(outbox::KafkaPublisher{server_address("kafka").url()}.doctor()), Texts{"problem kafka-replicas"});
  // An older library's mock lists no topics. The build with ASan has a newer one.
  if (rd_kafka_version() < 0x020E0000) return;
  const MockKafka cluster{3};
  cluster.create_topic("safe", 3);
  EXPECT_EQ(codes(outbox::KafkaPublisher{cluster.url()}.doctor()), Texts{});
  cluster.create_topic("lone", 1);
  EXPECT_EQ(codes(outbox::KafkaPublisher{cluster.url()}.doctor()), Texts{"note kafka-replicas"});
}

}  // namespace
}  // namespace support
