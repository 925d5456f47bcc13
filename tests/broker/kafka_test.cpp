#include "support/brokers.hpp"

namespace support {
namespace {

using outbox::KafkaPublisher;

class KafkaTopics : public OnServers {
 public:
  const Address server = server_address("kafka");
  KafkaPublisher publisher{server.url()};
};

TEST(KafkaSettings, that_could_weaken_a_guarantee_or_make_no_sense_are_refused) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"?acks=1", "must stay 'all'"},
      {"?request.required.acks=0", "could weaken"},
      {"?enable.idempotence=false", "must stay"},
      {"?partitioner=consistent", "must stay"},
      {"?delivery.report.only.error=true", "could weaken"},
      {"?enable.ssl.certificate.verification=false", "must stay"},
      {"?ssl.endpoint.identification.algorithm=none", "must stay"},
      {"?security.protocol=sasl_plaintext&ssl.ca.location=/ca.pem", "TLS is both"},
      {"?security.protocol=ssl&sasl.password=s3cret", "neither sasl_ssl"},
      {"?sasl.pasword=s3cret", "sasl.pasword"},
      {"?compression.type=zip", "compression"},
      {"?sasl.password=ab&s3cret", "could weaken"},
      {"?metadata.broker.list=other", "could weaken"},
      {"/orders", "has a path"},
      {",:9092", "no host"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, entry.second,
                      [&] { KafkaPublisher{std::string{"kafka://localhost"} + entry.first}; }));
  }
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "acks",
                    [] { KafkaPublisher{"kafka://localhost", {.settings = {{"acks", "0"}}}}; }));
  EXPECT_NO_THROW((KafkaPublisher{"kafka://localhost?acks=-1&enable.idempotence=TRUE"}));
}

TEST_F(KafkaTopics, java_client_puts_1000_keys_on_the_same_partitions_and_reads_our_headers) {
  Kafka::create_topic(name);
  Kafka::create_topic(name + ".java");
  std::vector<Message> messages;
  std::string keys;
  for (std::size_t i = 0; i < 1000; ++i) {
    // Every length of tail that the hash has, and bytes above 127.
    const std::string key = std::string(i % 7, 'k') + (i % 3 == 0 ? "é📦" : "") + std::to_string(i);
    messages.push_back({.aggregate_type = "Order",
                        .aggregate_id = key,
                        .event_type = "Made",
                        .payload = key,
                        .headers = {{"traceparent", "00-ab"}}});
    keys += key + "\n";
  }
  const Texts ids = commit(messages);
  const auto relay = start(store, std::move(publisher), quick());
  ASSERT_TRUE(drains());

  std::map<std::string, nlohmann::json> ours;
  for (const auto& record : witness({"kafka-read", kafka_host(), name})) ours[record.at("key")] = record;
  const auto theirs = witness({"kafka-write", kafka_host(), name + ".java"}, keys);
  ASSERT_EQ(theirs.size(), 1000U);
  for (const auto& record : theirs) EXPECT_EQ(ours.at(record.at("key")).at("partition"), record.at("partition"));
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const nlohmann::json& record = ours.at(messages[i].aggregate_id);
    EXPECT_EQ(record.at("value"), hex(messages[i].payload));
    EXPECT_EQ(record.at("headers"), nlohmann::json(std::vector<Texts>{
                                        {"id", hex(ids[i])}, {"type", hex("Made")}, {"traceparent", hex("00-ab")}}));
  }
}

TEST_F(KafkaTopics, empty_key_is_null_and_empty_payload_is_no_tombstone_on_a_topic_made_on_demand) {
  EXPECT_EQ(send(publisher, {to(name, 0)}), Texts{"delivered"});
  const auto records = witness({"kafka-read", kafka_host(), name});
  ASSERT_EQ(records.size(), 1U);
  EXPECT_EQ(records[0].at("key"), nullptr);
  EXPECT_EQ(records[0].at("value"), "");
}

TEST_F(KafkaTopics, bad_topic_name_is_refused) {
  for (const std::string& line :
       send(publisher, {to("a b"), to(".."), to("é"), to(std::string(250, 'x')), to(std::string{"a\0b", 3})})) {
    EXPECT_TRUE(is(line, "refused", "no Kafka topic name"));
  }
}

TEST_F(KafkaTopics, rejected_batch_is_sent_again_singly_and_only_the_culprits_are_refused) {
  Kafka::create_topic(name, {{"max.message.bytes", "5000"}, {"cleanup.policy", "compact"}});
  std::vector<Delivery> batch;
  for (int i = 0; i < 100; ++i) batch.emplace_back(to(name, i == 40 ? 6000 : 1000)).aggregate_id = i;
  batch[60].aggregate_id = "";  // A compacted topic takes no message without a key.
  const Texts lines = send(KafkaPublisher{server.url("?linger.ms=50")}, batch);
  EXPECT_TRUE(is(lines.at(40), "refused", "too large"));
  EXPECT_TRUE(is(lines.at(60), "refused", "validate"));
  EXPECT_EQ(std::ranges::count(lines, "delivered"), 98);
  EXPECT_EQ(Kafka::read(name).size(), 98U);
}

TEST_F(KafkaTopics, run_of_one_key_arrives_whole_and_in_order) {
  Kafka::create_topic(name);
  const std::vector<Delivery> run = run_to(name, 3000);
  EXPECT_EQ(send(publisher, run), Texts(run.size(), "delivered"));
  EXPECT_EQ(payloads(Kafka::read(name)), payloads(run));
}

TEST_F(KafkaTopics, run_ends_at_a_message_that_the_broker_rejects) {
  Kafka::create_topic(name, {{"max.message.bytes", "5000"}});
  std::vector<Delivery> run = run_to(name, 200);
  run[20].payload.resize(6000, ' ');
  const Texts lines = send(KafkaPublisher{server.url("?batch.num.messages=5")}, run);
  EXPECT_EQ(std::ranges::count(lines, "delivered"), 20);
  EXPECT_TRUE(is(lines.at(20), "refused", "too large"));
  EXPECT_TRUE(is(lines.back(), "unavailable", "an earlier message"));
  const Audit audit{Kafka::read(name)};
  EXPECT_EQ(audit.distinct, 20U);
  EXPECT_EQ(audit.out_of_order, 0U);
}

TEST_F(KafkaTopics, run_that_gets_no_answer_is_unavailable) {
  Proxy silent{server.port};
  silent.set(Proxy::Verdict::swallow);
  for (const std::string& line :
       send(KafkaPublisher{server.at(silent.port()).url(), {.timeout = 1s}}, run_to(name, 20)))
    EXPECT_TRUE(is(line, "unavailable", "timed out"));
}

using ExclusiveKafka = KafkaTopics;

TEST_F(ExclusiveKafka, first_batch_that_fails_while_the_second_lands_is_not_reported_as_delivered) {
  Kafka::create_topic(name);
  // One partition, and two keys, so that neither waits for the other.
  std::vector<Delivery> batch{to(name), to(name)};
  for (Delivery& message : batch) {
    message.aggregate_type = message.payload = message.message_id;
    message.aggregate_id = "same";
  }
  // Brokers check the first sequence number only in an empty partition.
  Delivery earlier = to(name);
  earlier.aggregate_id = "same";
  ASSERT_EQ(send(publisher, {earlier}), Texts{"delivered"});

  Proxy proxy{server_address("kafka", "behind-proxy").port, server_address("kafka", "proxy").port};
  proxy.delay_by(20ms);
  std::atomic<bool> misled = false;
  const AtExit rule = proxy.follow([&](Proxy::Flow /*flow*/, std::string& bytes) {
    // For a topic that it does not have, the broker answers as it would during an election: try again.
    if (has(bytes, batch[0].payload) && !misled.exchange(true)) bytes[bytes.find(name)] = '_';
    return Proxy::Verdict::pass;
  });
  const Texts lines = send(KafkaPublisher{server.at(proxy.port()).url("?batch.num.messages=1")}, batch);
  ASSERT_TRUE(misled);
  const Texts stored = payloads(Kafka::read(name));
  for (std::size_t i = 0; i < batch.size(); ++i) {
    EXPECT_TRUE(lines[i].starts_with("unavailable") || std::ranges::contains(stored, batch[i].payload)) << lines[i];
  }
}

TEST_F(KafkaTopics, unknown_topic_delays_no_other_key_is_refused_and_is_found_once_it_exists) {
  Kafka::create_topic(name);
  Message early = order("early", "1");
  early.destination = name + ".late";
  commit({early});
  commit(numbered(20, 1));
  const auto relay =
      start(store, KafkaPublisher{server.url("?allow.auto.create.topics=false"), {.timeout = 24s}}, quick());
  ASSERT_TRUE(pending_falls_to(1));
  EXPECT_EQ(relay.stats().refused, 0U) << "the others waited for its report";
  ASSERT_TRUE(eventually([&] { return db.count("last_error LIKE '%Unknown topic%'") == 1; })) << log.text();
  Kafka::create_topic(early.destination);
  EXPECT_TRUE(drains());
  EXPECT_FALSE(has(log.text(), "unavailable"));
}

TEST_F(KafkaTopics, url_gives_several_servers_and_compression) {
  Proxy down{server.port};
  down.set(Proxy::Verdict::cut);
  const std::string url =
      "kafka://127.0.0.1:" + std::to_string(down.port()) + ", " + kafka_host() + "?compression.type=lz4";
  EXPECT_EQ(send(KafkaPublisher{url}, {to(name, 2'000'000)}), Texts{"delivered"});
}

TEST_F(KafkaTopics, full_queue_and_timeouts_are_unavailable) {
  Proxy down{server.port};
  down.set(Proxy::Verdict::cut);
  const Texts lines =
      send(KafkaPublisher{server.at(down.port()).url(), {.timeout = 5s}}, std::vector(300, to(name, 1'000'000)));
  EXPECT_TRUE(is(lines.front(), "unavailable", "timed out"));
  EXPECT_TRUE(is(lines.back(), "unavailable", "Queue full"));
}

TEST_F(KafkaTopics, user_and_password_mean_sasl_over_tls) {
  Address sasl = server_address("kafka", "sasl");
  sasl.host = "localhost";
  const std::string trust = "?ssl.ca.location=" + server_file("ca.pem");
  EXPECT_EQ(send(KafkaPublisher{sasl.url(trust)}, {to(name)}), Texts{"delivered"});
  EXPECT_TRUE(is(send(KafkaPublisher{sasl.as("dev:s3cret").url(trust), {.timeout = 4s}}, {to(name)}).at(0),
                 "unavailable", "uthentication"));
}

TEST(KafkaMock, fatal_error_is_an_outage_and_a_new_producer_follows) {
  const MockKafka mock;
  constexpr std::int16_t init_producer_id = 22;
  mock.fail_next(init_producer_id, RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED);
  KafkaPublisher publisher{mock.url()};
  // The error may come before the message is produced or after, and only its cause reads the same.
  EXPECT_TRUE(is(send(publisher, {to("orders")}).at(0), "unavailable", "Cluster authorization failed"));
  EXPECT_EQ(send(publisher, {to("orders")}), Texts{"delivered"});
}

}  // namespace
}  // namespace support
