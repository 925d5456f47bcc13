#pragma once
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/brokers/openssl.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/time.hpp"
#include "outbox/core/tls.hpp"
#include "outbox/core/url.hpp"

namespace outbox {

/// The names of an entry's fields. An empty name leaves its field out.
struct RedisFields {
  std::string id = "id";
  std::string key = "key";
  std::string type = "type";
  std::string payload = "payload";
  std::string headers = "headers";
};

/// The URL's parameters take precedence.
struct RedisOptions {
  /// For connecting, for each read and write on the connection, and for replicas and fsync.
  std::chrono::milliseconds timeout = std::chrono::seconds{5};
  TlsOptions tls{};
  RedisFields fields{};
  /// A message is delivered only once this many replicas have it.
  unsigned wait_replicas = 0;
  /// And only once the primary and those replicas have it on disk. Needs Redis 7.2 and `appendonly yes`.
  bool wait_aof = false;
  /// Trims each stream to about this many entries, read or not. 0 never trims.
  std::uint64_t max_length = 0;
};

namespace detail::redis {

/// A URL and its options, checked and merged.
struct Settings : RedisOptions {
  std::string host;
  int port = 0;
  std::string user;
  std::optional<std::string> password;
  unsigned database = 0;

  [[nodiscard]] std::string name() const { return "Redis at " + host_and_port(host, port); }
};

inline RedisFields with_field_names(Url& url, RedisFields fields) {
  std::set<std::string> taken;
  for (const auto& [parameter, name] :
       {std::pair{"field-id", &fields.id}, std::pair{"field-key", &fields.key}, std::pair{"field-type", &fields.type},
        std::pair{"field-payload", &fields.payload}, std::pair{"field-headers", &fields.headers}}) {
    *name = url.take_parameter(parameter).value_or(*name);
    require_option(name->empty() || taken.insert(*name).second,
                   "two Redis fields are named '" + printable(*name) + "'");
  }
  require_option(!fields.payload.empty(), "the payload's field needs a name");
  return fields;
}

inline Settings parse_settings(std::string_view text, RedisOptions options) {
  Url url{text, "redis://[user]:password@host:6379/0, where only the host is needed"};
  url.require(url.scheme == "redis" || url.scheme == "rediss", "does not start with redis:// or rediss://");
  // Clients disagree on whether that is a user or a password.
  url.require(url.user.empty() || url.password, "has no ':' before its '@'");
  const auto database = url.path.empty() ? 0U : parse_number<unsigned>(url.path);
  url.require(database.has_value(), "has a path that is not a database number");

  require_duration(options.timeout, "timeout");
  options.tls = tls_by_scheme(url, options.tls, "rediss");
  options.fields = with_field_names(url, options.fields);
  options.wait_replicas = url.take_number<unsigned>("wait-replicas").value_or(options.wait_replicas);
  options.max_length = url.take_number<std::uint64_t>("max-length").value_or(options.max_length);
  require_option(options.max_length <= INT64_MAX, "max_length is too large");
  if (const auto value = url.take_parameter("wait-aof")) {
    const std::string word = lower_case(*value);
    options.wait_aof = word == "true" || word == "1";
    url.require(options.wait_aof || word == "false" || word == "0", "has a wait-aof other than true and false");
  }
  url.require(url.query.empty(),
              "has a parameter other than ssl-ca, ssl-cert, ssl-key, wait-replicas, wait-aof, max-length and "
              "field-id, field-key, field-type, field-payload and field-headers");
  check_tls_files(options.tls);
  return {std::move(options), url.host, url.port.value_or(6379), url.user, url.password, database.value_or(0)};
}

}  // namespace detail::redis
}  // namespace outbox
