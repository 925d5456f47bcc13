#pragma once
#include <libpq-fe.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/credentials.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/core/time.hpp"
#include "outbox/core/tls.hpp"
#include "outbox/core/url.hpp"

namespace outbox {

struct PostgresOptions {
  std::string table = default_table;
  /// The URL's `ssl*` parameters take precedence, but cannot turn verification off.
  TlsOptions tls{};
  /// For connecting to each host, and for each silence on the connection.
  std::chrono::seconds timeout{10};
  /// A trigger, which `migrate()` adds, tells the relay when to read, in place of polling. It makes the commits of
  /// all writers take turns, and the relay needs a connection that is not pooled.
  bool listen_notify = false;
  /// For passwords that rotate. It takes precedence over the URL.
  CredentialsCallback credentials{};
};

namespace detail::postgres {

using Keywords = std::map<std::string, std::string>;

/// A URL and its options, checked and merged.
struct Endpoint {
  std::vector<Url::Address> hosts;  ///< The first that takes writes is used.
  Keywords keywords;                ///< libpq's, but for the host and the login.
  Credentials login;
  CredentialsCallback credentials;
  std::chrono::seconds timeout{};
  std::chrono::seconds connect_timeout{};
};

/// Every keyword of this libpq, with what the environment makes of it.
inline Keywords default_keywords() {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options{PQconndefaults(), PQconninfoFree};
  if (!options) throw std::bad_alloc{};
  Keywords keywords;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    keywords[option->keyword] = option->val == nullptr ? "" : option->val;
  }
  return keywords;
}

inline void resolve_tls(Url& url, TlsOptions tls, Keywords defaults, Keywords& keywords) {
  tls.ca_file = url.take_parameter("sslrootcert").value_or(tls.ca_file);
  tls.cert_file = url.take_parameter("sslcert").value_or(tls.cert_file);
  tls.key_file = url.take_parameter("sslkey").value_or(tls.key_file);
  tls = with_tls_files(url, std::move(tls));
  const std::string mode = lower_case(url.take_parameter("sslmode").value_or(defaults["sslmode"]));
  // libpq's three strict modes are one here: TLS that is asked for is verified in full.
  const bool strict = mode == "require" || mode == "verify-ca" || mode == "verify-full";
  url.require(strict || mode == "prefer" || mode == "allow" || mode == "disable",
              "has an sslmode other than disable, prefer and verify-full");
  const bool verified = strict || asks_for_tls(tls);
  const bool disabled = mode == "disable" || tls.mode == TlsMode::disabled;
  require_option(!verified || !disabled, "TLS is both disabled and asked for; check sslmode and the tls options");
  keywords["sslmode"] = disabled ? "disable" : mode;
  if (!verified) return;

  if (tls.ca_file.empty()) tls.ca_file = defaults["sslrootcert"];
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe): libpq reads it too.
  const std::string pinned = std::string{home == nullptr ? "" : home} + "/.postgresql/root.crt";
  if (tls.ca_file.empty() && access(pinned.c_str(), F_OK) == 0) tls.ca_file = pinned;
  // Before version 16, libpq has no word for the system's authorities.
  if (tls.ca_file.empty() || tls.ca_file == "system") tls.ca_file = "/etc/ssl/certs/ca-certificates.crt";
  keywords["sslmode"] = "verify-full";
  keywords["gssencmode"] = "disable";  // It would be tried first, in place of TLS.
  keywords["sslrootcert"] = tls.ca_file;
  keywords["sslcert"] = tls.cert_file;
  keywords["sslkey"] = tls.key_file;
}

inline Endpoint parse_endpoint(std::string_view text, const PostgresOptions& options) {
  require_duration(options.timeout, "timeout");
  Url url{text, "postgresql://user:password@host:5432/database", Url::Hosts::several_or_none};
  url.require(url.scheme == "postgresql" || url.scheme == "postgres", "does not start with postgresql://");
  url.require(!url.path.empty() && !url.path.contains('/'), "must name one database");
  Endpoint endpoint{.hosts = url.addresses,
                    .keywords = {{"dbname", url.path}, {"fallback_application_name", "outbox"}},
                    .login = {url.take_parameter("user").value_or(url.user),
                              url.take_parameter("password").value_or(url.password.value_or(""))},
                    .credentials = options.credentials,
                    .timeout = options.timeout,
                    .connect_timeout = options.timeout};
  if (const auto folder = url.take_parameter("host")) endpoint.hosts = {{*folder, url.port}};
  if (const auto port = url.take_number<std::uint16_t>("port")) endpoint.hosts.front().port = port;
  if (const int seconds = url.take_number<int>("connect-timeout").value_or(0); seconds > 0) {
    endpoint.connect_timeout = std::chrono::seconds{seconds};
  }
  // We could not see what such a file asks of TLS, and would override it.
  url.require(!url.take_parameter("service"), "names a service: spell its settings out, or set PGSERVICE");
  const Keywords defaults = default_keywords();
  resolve_tls(url, options.tls, defaults, endpoint.keywords);
  for (const auto& [name, value] : url.query) {
    std::string keyword = name;
    std::ranges::replace(keyword, '-', '_');
    url.require(defaults.contains(keyword) && keyword != "requiressl", "has a parameter that libpq does not know");
    endpoint.keywords[keyword] = value;
  }
  endpoint.keywords.try_emplace("hostaddr", defaults.at("hostaddr"));
  endpoint.keywords["client_encoding"] = "UTF8";
  endpoint.keywords["target_session_attrs"] = "read-write";
  return endpoint;
}

}  // namespace detail::postgres
}  // namespace outbox
