#pragma once
#include <outbox/kafka.hpp>
#include <outbox/rabbitmq.hpp>
#include <outbox/redis.hpp>
#include <outbox/webhook.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "common.hpp"

namespace outboxctl {

/// What --to and --route give.
class Brokers {
 public:
  void add_options(CLI::App& command) {
    command.add_option("--to", default_url_, "The default route: redis://, amqp://, kafka:// or https://")
        ->envname("OUTBOX_TO")
        ->type_name("URL");
    command
        .add_option("--route", routes_,
                    "A route for the destinations that match; * matches anything, and the first match wins")
        ->envname("OUTBOX_ROUTES")
        ->type_name("PATTERN=URL")
        ->allow_extra_args(false);
  }

  [[nodiscard]] outbox::AnyPublisher publisher() const {
    outbox::Router router;
    const bool routed =
        for_each_route([&](const std::string& pattern, auto publisher) { router.add(pattern, std::move(publisher)); });
    outbox::detail::require_option(routed || !default_url_.empty(),
                                   "no broker: give --to URL or --route PATTERN=URL, or set OUTBOX_TO");
    if (default_url_.empty()) return router;
    auto by_default =
        with_publisher(default_url_, [](auto publisher) { return outbox::AnyPublisher{std::move(publisher)}; });
    if (!routed) return by_default;
    return std::move(router).add("*", std::move(by_default));
  }

  [[nodiscard]] std::vector<outbox::Finding> doctor() const {
    std::vector<outbox::Finding> findings;
    const auto check = [&](const auto& publisher) {
      // A webhook cannot be asked anything without sending it a message.
      if constexpr (requires { publisher.doctor(); }) {
        for (outbox::Finding& finding : publisher.doctor()) findings.push_back(std::move(finding));
      }
    };
    const bool routed =
        for_each_route([&](const std::string& /*pattern*/, const auto& publisher) { check(publisher); });
    if (!default_url_.empty()) with_publisher(default_url_, check);
    if (routed || !default_url_.empty()) return findings;
    return {
        {outbox::Finding::Severity::note, "no-broker", "No broker was checked. Give --to or --route as for relay."}};
  }

 private:
  template <class Visit>
  static std::invoke_result_t<Visit, outbox::RedisPublisher> with_publisher(std::string_view url, const Visit& visit) {
    url = outbox::detail::trimmed(url);
    const std::string scheme = outbox::detail::lower_case(url.substr(0, url.find("://")));
    if (scheme == "redis" || scheme == "rediss") return visit(outbox::RedisPublisher{url});
    if (scheme == "amqp" || scheme == "amqps") return visit(outbox::RabbitMqPublisher{url});
    if (scheme == "kafka") return visit(outbox::KafkaPublisher{url});
    if (scheme == "http" || scheme == "https") return visit(outbox::WebhookPublisher{url});
    throw outbox::Error{
        outbox::ErrorKind::invalid_option,
        "the URL does not start with redis://, rediss://, amqp://, amqps://, kafka://, http:// or https://"};
  }

  /// Each option holds one `PATTERN=URL` to a line, so that one environment variable can give them all. An error quotes
  /// only the pattern, as the rest may hold a password. Says whether there was any.
  template <class Visit>
  [[nodiscard]] bool for_each_route(const Visit& visit) const {
    bool any = false;
    for (std::string_view lines : routes_) {
      while (!lines.empty()) {
        const std::string_view route = outbox::detail::trimmed(outbox::detail::take_until(lines, "\n"));
        if (route.empty()) continue;
        any = true;
        const std::size_t equals = route.find('=');
        outbox::detail::require_option(equals < route.find("://"),
                                       "a route must be PATTERN=URL, as in 'payments.*=amqp://host'");
        const std::string pattern{outbox::detail::trimmed(route.substr(0, equals))};
        try {
          with_publisher(route.substr(equals + 1), [&](auto publisher) { visit(pattern, std::move(publisher)); });
        } catch (const outbox::Error& error) {
          throw outbox::Error{error.kind(),
                              "in the route '" + outbox::detail::printable(pattern) + "': " + error.what()};
        }
      }
    }
    return any;
  }

  std::string default_url_;
  std::vector<std::string> routes_;
};

}  // namespace outboxctl
