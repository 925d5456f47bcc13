#pragma once
#include <outbox/brokers/kafka/options.hpp>
#include <outbox/brokers/rabbitmq/options.hpp>
#include <outbox/brokers/redis/options.hpp>
#include <outbox/databases/mysql/options.hpp>
#include <outbox/databases/postgres/options.hpp>
#include <outbox/webhook.hpp>

#include "property/property.hpp"

namespace property {

inline std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char& c : text) outbox::detail::append_hex(encoded += '%', {&c, 1});
  return encoded;
}

inline bool encoded_parts_survive(std::string_view input) {
  const std::string user = next_part(input);
  const std::string password = next_part(input);
  const std::string path = next_part(input);
  const std::string text = "x://" + percent_encoded(user) + ":" + percent_encoded(password) + "@host/" +
                           percent_encoded(path) + "?a=" + percent_encoded(input);
  const bool accepted = accepts([&] {
    const outbox::detail::Url url{text, "an example"};
    require(url.user == user && url.password == password && url.host == "host" && url.path == path &&
                url.query.size() == 1 && url.query.at("a") == input,
            "a part of a URL changed");
  });
  require(accepted != (user + password + path + std::string{input}).contains('\0'), "only NUL is to be refused");
  return accepted;
}

/// The input is what follows the first letters of a password. Nothing connects, and no file is named.
inline bool urls_are_read_or_refused(std::string_view input) {
  using namespace outbox::detail;
  const std::string_view parameters = input.substr(std::min(input.find_first_of("?#"), input.size()));
  if (lower_case(parameters).contains("ssl") || parameters.contains("%")) return false;
  const std::string secret = "s3cret";
  const std::string rest = "://app:" + secret + std::string{input};
  int accepted = 0;
  const auto read = [&](const auto& action) {
    accepted += accepts(action, input.contains(secret) ? "" : secret) ? 1 : 0;
  };
  read([&] { mysql::parse_endpoint("mysql" + rest, {}); });
  read([&] { postgres::parse_endpoint("postgresql" + rest, {}); });
  read([&] { redis::parse_settings("redis" + rest, {}); });
  read([&] { rabbitmq::parse_settings("amqp" + rest, {}); });
  read([&] { outbox::WebhookPublisher{std::string_view{"https" + rest}}; });
  read([&] {
    const kafka::Settings settings = kafka::parse_settings("kafka" + rest, {});
    require(settings.at("acks") == "-1" || lower_case(settings.at("acks")) == "all", "Kafka's acks were weakened");
  });
  return accepted > 0;
}

inline std::vector<Property> about_urls() {
  return {{"encoded_parts_of_a_url_survive", encoded_parts_survive, {"app<>p@ss/w:rd%<>a/b/<>x&y=z#"}},
          {"urls_are_read_or_refused_without_their_password",
           urls_are_read_or_refused,
           {"%40@db:3306/shop?socket=x", "@a,[::1]:5433/shop?connect_timeout=5&port=1",
            "@cache/3?wait-aof=1&max-length=9", "@mq/%2F?exchange=x&heartbeat=5",
            "@a:1,b:2?acks=-1&linger.ms=5&compression.type=lz4", "@host/path?a=b#secret=whsec_YWJj,whsec_YQ=="}}};
}

}  // namespace property
