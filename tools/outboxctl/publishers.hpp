#pragma once
#include <outbox/kafka.hpp>
#include <outbox/rabbitmq.hpp>
#include <outbox/redis.hpp>
#include <outbox/webhook.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace outboxctl {

inline outbox::AnyPublisher publisher_of(std::string_view url) {
  url = outbox::detail::trimmed(url);
  const std::string scheme = outbox::detail::lower_case(url.substr(0, url.find("://")));
  if (scheme == "redis" || scheme == "rediss") return outbox::RedisPublisher{url};
  if (scheme == "amqp" || scheme == "amqps") return outbox::RabbitMqPublisher{url};
  if (scheme == "kafka") return outbox::KafkaPublisher{url};
  if (scheme == "http" || scheme == "https") return outbox::WebhookPublisher{url};
  throw outbox::Error{
      outbox::ErrorKind::invalid_option,
      "the URL does not start with redis://, rediss://, amqp://, amqps://, kafka://, http:// or https://"};
}

/// `route` is `PATTERN=URL`. An error quotes only the pattern, as the rest may hold a password.
inline void add_route(outbox::Router& router, std::string_view route) {
  const std::size_t equals = route.find('=');
  outbox::detail::require_option(equals < route.find("://"),
                                 "a route must be PATTERN=URL, as in 'payments.*=amqp://host'");
  const std::string pattern{outbox::detail::trimmed(route.substr(0, equals))};
  try {
    router.add(pattern, publisher_of(route.substr(equals + 1)));
  } catch (const outbox::Error& error) {
    throw outbox::Error{error.kind(), "in the route '" + outbox::detail::printable(pattern) + "': " + error.what()};
  }
}

/// Each of `routes` holds one route to a line, so that one environment variable can give them all.
inline outbox::AnyPublisher publisher_for(const std::vector<std::string>& routes, const std::string& default_url) {
  outbox::Router router;
  bool routed = false;
  for (std::string_view lines : routes) {
    while (!lines.empty()) {
      const std::string_view line = outbox::detail::trimmed(outbox::detail::take_until(lines, "\n"));
      if (!line.empty()) add_route(router, line);
      routed = routed || !line.empty();
    }
  }
  outbox::detail::require_option(routed || !default_url.empty(),
                                 "no broker: give --to URL or --route PATTERN=URL, or set OUTBOX_TO");
  if (!routed) return publisher_of(default_url);
  if (!default_url.empty()) add_route(router, "*=" + default_url);
  return router;
}

}  // namespace outboxctl
