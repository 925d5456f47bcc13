#pragma once
#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/core/credentials.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/core/time.hpp"
#include "outbox/core/tls.hpp"
#include "outbox/core/url.hpp"

namespace outbox {

struct MySqlOptions {
  std::string table = default_table;
  /// The URL's `ssl-*` parameters take precedence, but cannot turn verification off.
  TlsOptions tls{};
  /// For connecting, and for each read and write on the connection.
  std::chrono::seconds timeout{10};
  /// The binlog tells the relay when to read, in place of polling. Needs REPLICATION SLAVE and REPLICATION CLIENT.
  bool binlog = false;
  /// For passwords that rotate. It takes precedence over the URL.
  CredentialsCallback credentials{};
};

namespace detail::mysql {

/// A URL and its options, checked and merged.
struct Endpoint {
  std::string host;
  unsigned port = 0;
  std::string socket;
  Credentials login;
  CredentialsCallback credentials;
  std::string database;
  TlsOptions tls;
  std::chrono::seconds timeout{};

  [[nodiscard]] std::string address() const {
    return socket.empty() ? host_and_port(host, static_cast<int>(port)) : printable(socket);
  }
};

inline TlsOptions resolve_tls(Url& url, TlsOptions tls) {
  tls = with_tls_files(url, std::move(tls));
  const std::string mode = lower_case(url.take_parameter("ssl-mode").value_or("preferred"));
  // MySQL's three strict modes are one here: TLS that is asked for is verified in full.
  const bool strict = mode == "required" || mode == "verify_ca" || mode == "verify-ca" || mode == "verify_identity" ||
                      mode == "verify-identity";
  url.require(strict || mode == "preferred" || mode == "disabled",
              "has an ssl-mode other than disabled, preferred and verify_identity");
  const bool verified = strict || asks_for_tls(tls);
  const bool disabled = mode == "disabled" || tls.mode == TlsMode::disabled;
  require_option(!verified || !disabled, "TLS is both disabled and asked for; check ssl-mode and the tls options");
  if (verified) tls.mode = TlsMode::verified;
  if (disabled) tls.mode = TlsMode::disabled;
  return tls;
}

inline Endpoint parse_endpoint(std::string_view text, const MySqlOptions& options) {
  require_duration(options.timeout, "timeout");
  Url url{text, "mysql://user:password@host:3306/database"};
  url.require(url.scheme == "mysql" || url.scheme == "mariadb", "does not start with mysql://");
  url.require(!url.user.empty() || options.credentials, "names no user");
  url.require(!url.path.empty() && !url.path.contains('/'), "must name one database");
  Endpoint endpoint{.host = url.host,
                    .port = url.port.value_or(3306),
                    .socket = url.take_parameter("socket").value_or(""),
                    .login = {url.user, url.password.value_or("")},
                    .credentials = options.credentials,
                    .database = url.path,
                    .tls = resolve_tls(url, options.tls),
                    .timeout = options.timeout};
  url.require(url.query.empty(), "has a parameter other than ssl-mode, ssl-ca, ssl-cert, ssl-key and socket");
  return endpoint;
}

}  // namespace detail::mysql
}  // namespace outbox
