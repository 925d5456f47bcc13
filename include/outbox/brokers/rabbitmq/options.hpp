#pragma once
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/brokers/openssl.hpp"
#include "outbox/brokers/rabbitmq/client.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/time.hpp"
#include "outbox/core/tls.hpp"
#include "outbox/core/url.hpp"

namespace outbox {

/// The URL's parameters take precedence.
struct RabbitMqOptions {
  /// Declared as a durable topic exchange unless it exists. Empty is the default exchange, which routes to the
  /// queue named by the destination.
  std::string exchange = "outbox";
  /// For connecting, for a write that makes no progress, and for each confirm.
  std::chrono::milliseconds timeout = std::chrono::seconds{10};
  /// The broker may ask for a shorter one.
  std::chrono::seconds heartbeat{30};
  TlsOptions tls{};
};

namespace detail::rabbitmq {

/// A URL and its options, checked and merged.
struct Settings : RabbitMqOptions {
  std::string host;
  int port = 0;
  std::string user;
  std::string password;
  std::string virtual_host;

  [[nodiscard]] std::string name() const { return "RabbitMQ at " + host_and_port(host, port); }
};

inline Settings parse_settings(std::string_view text, RabbitMqOptions options) {
  Url url{text, "amqp://user:password@host:5672/vhost, where only the host is needed"};
  url.require(url.scheme == "amqp" || url.scheme == "amqps", "does not start with amqp:// or amqps://");
  url.require(url.user.empty() != url.password.has_value(), "needs both a user and a password, or neither");

  options.tls = tls_by_scheme(url, options.tls, "amqps");
  options.exchange = url.take_parameter("exchange").value_or(options.exchange);
  if (const auto seconds = url.take_number<std::uint16_t>("heartbeat"))
    options.heartbeat = std::chrono::seconds{*seconds};
  url.require(url.query.empty(), "has a parameter other than exchange, heartbeat, ssl-ca, ssl-cert and ssl-key");
  require_duration(options.timeout, "timeout");
  require_option(options.timeout <= std::chrono::days{1}, "timeout must be at most a day");
  require_option(options.heartbeat.count() >= 0 && options.heartbeat.count() <= UINT16_MAX,
                 "heartbeat must be from 0 to 65535 seconds");
  require_option(options.exchange.size() <= max_short_string && url.path.size() <= max_short_string,
                 "the exchange and the virtual host may each have 255 bytes");
  check_tls_files(options.tls);
  return {std::move(options),
          url.host,
          url.port.value_or(url.scheme == "amqps" ? 5671 : 5672),
          url.password ? url.user : "guest",
          url.password.value_or("guest"),
          url.path.empty() ? "/" : url.path};
}

}  // namespace detail::rabbitmq
}  // namespace outbox
