// The servers' certificate names only "localhost", and they ask for a client's but do not require one.
#include "support/brokers.hpp"

namespace support {
namespace {

class Tls : public testing::TestWithParam<std::string> {
 public:
  const std::unique_ptr<Broker> broker = new_broker();
  const std::string destination = broker->new_destination();
  const Address secure = broker->address("tls");
  const std::string trust = "ssl-ca=" + server_file("ca.pem");

  [[nodiscard]] outbox::AnyPublisher publisher(const std::string& host, const std::string& parameters, int port = 0,
                                               std::chrono::seconds timeout = 3s) const {
    Address address = secure.at(port == 0 ? secure.port : port);
    address.host = host;
    return broker->publisher(address.url((GetParam() == "webhook" ? "#" : "?") + parameters), timeout);
  }

  [[nodiscard]] std::string send_one(const std::string& host, const std::string& parameters) const {
    return send(publisher(host, parameters), {to(destination)}).at(0);
  }

  static std::string identity(const std::string& certificate, const std::string& key) {
    return "&ssl-cert=" + server_file(certificate) + "&ssl-key=" + server_file(key);
  }

 private:
  static std::unique_ptr<Broker> new_broker() {
    if (GetParam() == "redis") return std::make_unique<RedisBroker>();
    if (GetParam() == "rabbitmq") return std::make_unique<RabbitBroker>();
    if (GetParam() == "kafka") return std::make_unique<KafkaBroker>();
    return std::make_unique<WebhookBroker>(HttpServer::Mode::tls);
  }
};
INSTANTIATE_TEST_SUITE_P(Each, Tls, testing::Values("redis", "rabbitmq", "kafka", "webhook"),
                         [](const auto& instance) { return instance.param; });

TEST_P(Tls, delivers_to_the_right_name_under_the_named_authority) {
  EXPECT_EQ(send(publisher("localhost", trust, 0, 30s), {to(destination), to(destination, 900'000)}),
            Texts(2, "delivered"));
}

TEST_P(Tls, rejects_a_wrong_host_name) { EXPECT_TRUE(is(send_one("127.0.0.1", trust), "unavailable", "certificate")); }

TEST_P(Tls, rejects_an_unknown_authority) {
  EXPECT_TRUE(is(send_one("localhost", "ssl-ca=" + server_file("other-ca.pem")), "unavailable", "certificate"));
  // With none named, only the system's count.
  EXPECT_TRUE(
      is(send_one("localhost", GetParam() == "kafka" ? "security.protocol=ssl" : ""), "unavailable", "certificate"));
}

TEST_P(Tls, presents_the_client_certificate) {
  // Newer librdkafkas keep back a certificate that the broker would not take, so there it must be required.
  const int port = GetParam() == "kafka" ? broker->address("mutual").port : 0;
  EXPECT_EQ(send(publisher("localhost", trust + identity("client.pem", "client.key"), port, 30s), {to(destination)}),
            Texts{"delivered"});
  const std::string stranger = trust + identity("stranger.pem", "stranger.key");
  EXPECT_TRUE(is(send(publisher("localhost", stranger, port), {to(destination)}).at(0), "unavailable", ""));
}

TEST_P(Tls, never_falls_back_to_plaintext) {
  const HttpServer web;
  Proxy proxy{GetParam() == "webhook" ? web.address().port : broker->address("plain").port};
  std::atomic<bool> readable = false;
  const AtExit rule = proxy.follow([&](Proxy::Flow flow, std::string& bytes) {
    if (flow == Proxy::Flow::to_server && has(bytes, "1111111111")) readable = true;
    return Proxy::Verdict::pass;
  });
  EXPECT_TRUE(is(send(publisher("localhost", trust, proxy.port()), {to(destination, 10)}).at(0), "unavailable", ""));
  EXPECT_GT(proxy.connections(), 0);
  EXPECT_FALSE(readable);
}

TEST_P(Tls, file_that_is_of_no_use_is_named_at_once_and_no_password_is_asked_for) {
  const auto refuses = [&](const std::string& parameters, const std::string& words) {
    return fails(ErrorKind::invalid_option, words, [&] { static_cast<void>(publisher("localhost", parameters)); });
  };
  EXPECT_TRUE(refuses("ssl-ca=" + server_file("absent.pem"), "absent.pem"));
  EXPECT_TRUE(refuses(trust + identity("client.pem", "encrypted.key"), "with no password"));
  EXPECT_TRUE(refuses(trust + identity("client.pem", "stranger.key"), "the certificate's key"));
  EXPECT_TRUE(refuses("ssl-cert=" + server_file("client.pem"), "both ssl-cert and ssl-key"));
}

TEST(TlsOptions, with_a_plaintext_url_are_an_error) {
  for (const outbox::TlsOptions& tls :
       {outbox::TlsOptions{.mode = outbox::TlsMode::verified}, outbox::TlsOptions{.ca_file = server_file("ca.pem")}}) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "rediss://",
                      [&] { outbox::RedisPublisher{"redis://localhost", {.tls = tls}}; }));
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "amqps://",
                      [&] { outbox::RabbitMqPublisher{"amqp://localhost", {.tls = tls}}; }));
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "http://",
                      [&] { outbox::WebhookPublisher{"http://localhost", {.tls = tls}}; }));
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "security.protocol",
                      [&] { outbox::KafkaPublisher{"kafka://localhost?security.protocol=PLAINTEXT", {.tls = tls}}; }));
  }
}

}  // namespace
}  // namespace support
