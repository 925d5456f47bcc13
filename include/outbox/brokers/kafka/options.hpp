#pragma once
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/brokers/openssl.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/time.hpp"
#include "outbox/core/tls.hpp"
#include "outbox/core/url.hpp"

namespace outbox {

/// The URL's parameters take precedence.
struct KafkaOptions {
  /// From handing a message to the client until its report.
  std::chrono::milliseconds timeout = std::chrono::seconds{10};
  TlsOptions tls{};
  /// librdkafka's settings for TLS, SASL, compression, batching and sockets. Any that could weaken a guarantee
  /// is an error.
  std::map<std::string, std::string> settings{};
};

namespace detail::kafka {

using Settings = std::map<std::string, std::string>;

struct FreeConfiguration {
  void operator()(rd_kafka_conf_t* configuration) const { rd_kafka_conf_destroy(configuration); }
};
using Configuration = std::unique_ptr<rd_kafka_conf_t, FreeConfiguration>;

inline Configuration configuration_of(const Settings& settings) {
  Configuration configuration{rd_kafka_conf_new()};
  std::array<char, 512> error{};
  for (const auto& [name, value] : settings) {
    if (rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), error.data(), error.size()) ==
        RD_KAFKA_CONF_OK)
      continue;
    // Any text is a valid secret, so none is ever quoted here.
    throw Error{ErrorKind::invalid_option, "librdkafka rejects a setting: " + printable(error.data())};
  }
  return configuration;
}

/// What the guarantees rest on.
inline Settings fixed_settings() {
  return {{"acks", "all"},
          {"enable.idempotence", "true"},
          {"partitioner", "murmur2_random"},
          {"enable.ssl.certificate.verification", "true"},
          {"ssl.endpoint.identification.algorithm", "https"}};
}

/// A list of what may be set, since librdkafka has aliases for what may not, and adds settings.
inline void require_harmless(const std::string& name, const std::string& value, const std::string& called) {
  const Settings fixed = fixed_settings();
  if (const auto entry = fixed.find(name); entry != fixed.end()) {
    return require_option(lower_case(value) == entry->second || (name == "acks" && value == "-1"),
                          "the Kafka setting " + name + " must stay '" + entry->second + "': a guarantee rests on it");
  }
  constexpr std::array families{"ssl.",
                                "sasl.",
                                "security.protocol",
                                "client.",
                                "compression.",
                                "linger.ms",
                                "batch.",
                                "socket.",
                                "broker.address.",
                                "reconnect.",
                                "connections.",
                                "metadata.max.age.ms",
                                "metadata.recovery.",
                                "https.ca.",
                                "allow.auto.create.topics",
                                "enable.metrics.push"};
  std::string known;
  for (const std::string_view family : families) {
    if (name.starts_with(family)) return;
    ((known += known.empty() ? "" : ", ") += family) += family.ends_with('.') ? "*" : "";
  }
  throw Error{ErrorKind::invalid_option,
              called + " is unknown or could weaken a guarantee. These may be set: " + known};
}

/// librdkafka ignores TLS and SASL settings unless `security.protocol` names them, and goes on in plaintext.
inline void settle_security(Settings& settings, const TlsOptions& tls) {
  const auto any = [&](std::string_view family) {
    return std::ranges::any_of(settings, [&](const auto& entry) { return entry.first.starts_with(family); });
  };
  const bool wants_tls = asks_for_tls(tls) || any("ssl.");
  const bool wants_sasl = any("sasl.");
  // A password travels in the clear only where that is asked for by name.
  const char* implied =
      wants_sasl ? "sasl_ssl"
                 : (wants_tls ? "ssl" : "plaintext");  // NOLINT(readability-avoid-nested-conditional-operator)
  const std::string protocol = lower_case(settings.try_emplace("security.protocol", implied).first->second);
  require_option(protocol.ends_with("ssl") ? tls.mode != TlsMode::disabled : !wants_tls,
                 "TLS is both disabled and asked for; check security.protocol and the tls options");
  require_option(protocol.starts_with("sasl") || !wants_sasl,
                 "SASL is set up, but security.protocol is neither sasl_ssl nor sasl_plaintext");
  if (settings.contains("sasl.username") && !any("sasl.mechanism")) settings["sasl.mechanism"] = "PLAIN";
}

inline Settings parse_settings(std::string_view text, const KafkaOptions& options) {
  Url url{text, "kafka://host:9092,other:9092", Url::Hosts::several};
  url.require(url.scheme == "kafka", "does not start with kafka://");
  url.require(url.path.empty(), "has a path, but each message's destination is its topic");
  url.require(url.user.empty() != url.password.has_value(), "needs both a user and a password, or neither");
  require_option(options.timeout >= std::chrono::seconds{1} && options.timeout <= std::chrono::minutes{5},
                 "timeout must be from 1 s to 5 minutes");

  const TlsOptions tls = with_tls_files(url, options.tls);
  Settings settings = options.settings;
  for (const auto& [name, value] : settings)
    require_harmless(name, value, "the Kafka setting '" + printable(name, 60) + "'");
  for (const auto& [name, value] : url.query) {
    // After an '&' in a password, the name is the rest of it.
    require_harmless(name, value, "a parameter of the Kafka URL");
    settings[name] = value;
  }
  for (const auto& [name, value] :
       {std::pair{"ssl.ca.location", tls.ca_file}, std::pair{"ssl.certificate.location", tls.cert_file},
        std::pair{"ssl.key.location", tls.key_file}, std::pair{"sasl.username", url.user},
        std::pair{"sasl.password", url.password.value_or("")}}) {
    if (!value.empty()) settings[name] = value;
  }
  settle_security(settings, tls);
  check_tls_files(tls);

  std::string& servers = settings["bootstrap.servers"];
  for (const auto& [host, port] : url.addresses)
    (servers += servers.empty() ? "" : ",") += host_and_port(host, port.value_or(9092));
  const std::string timeout = std::to_string(options.timeout.count());
  settings.merge(fixed_settings());
  settings.merge(Settings{
      {"client.id", "outbox"},
      {"message.timeout.ms", timeout},
      {"request.timeout.ms", timeout},
      {"socket.timeout.ms", timeout},
      {"socket.connection.setup.timeout.ms", timeout},
      // A topic that does not exist must be told from an outage, so it has to fail sooner.
      {"topic.metadata.propagation.max.ms", std::to_string(options.timeout.count() / 3)},
      // Half of it must also pass between connecting to two brokers.
      {"reconnect.backoff.ms", "25"},
      {"reconnect.backoff.max.ms", "1000"},
      // The relay does the batching and bounds the memory, and the broker decides what is too large.
      {"linger.ms", "0"},
      {"queue.buffering.max.kbytes", "262144"},
      {"message.max.bytes", std::to_string(2 * max_payload_bytes)},
      {"socket.nagle.disable", "true"},
      {"socket.keepalive.enable", "true"},
  });
  configuration_of(settings);
  return settings;
}

}  // namespace detail::kafka
}  // namespace outbox
