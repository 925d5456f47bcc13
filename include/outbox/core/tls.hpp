#pragma once
#include <string>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/url.hpp"

namespace outbox {

enum class TlsMode {
  /// `verified` if any file is named. Otherwise a broker's URL decides by its scheme, and a database is encrypted
  /// if it offers to be, with nothing verified.
  automatic,
  disabled,
  /// Encrypt or fail, and check the certificate's chain and host name.
  verified,
};

struct TlsOptions {
  TlsMode mode = TlsMode::automatic;
  std::string ca_file{};    ///< PEM. By default the system's authorities.
  std::string cert_file{};  ///< PEM, for a server that asks for a client certificate.
  std::string key_file{};
};

namespace detail {
inline bool asks_for_tls(const TlsOptions& tls) {
  return tls.mode == TlsMode::verified || !tls.ca_file.empty() || !tls.cert_file.empty() || !tls.key_file.empty();
}

inline void require_key_with_certificate(const TlsOptions& tls) {
  require_option(tls.cert_file.empty() == tls.key_file.empty(), "a client certificate needs both ssl-cert and ssl-key");
}

/// The URL's files take precedence.
inline TlsOptions with_tls_files(Url& url, TlsOptions tls) {
  tls.ca_file = url.take_parameter("ssl-ca").value_or(tls.ca_file);
  tls.cert_file = url.take_parameter("ssl-cert").value_or(tls.cert_file);
  tls.key_file = url.take_parameter("ssl-key").value_or(tls.key_file);
  require_key_with_certificate(tls);
  return tls;
}

/// For a URL whose scheme says whether it is TLS. The options must agree, and the mode ends up decided.
inline TlsOptions tls_by_scheme(Url& url, TlsOptions tls, const std::string& secure_scheme) {
  tls = with_tls_files(url, std::move(tls));
  const bool secure = url.scheme == secure_scheme;
  require_option(secure || !asks_for_tls(tls),
                 "TLS is asked for, but the URL does not start with " + secure_scheme + "://");
  require_option(!secure || tls.mode != TlsMode::disabled,
                 "TLS is disabled, but the URL starts with " + secure_scheme + "://");
  tls.mode = secure ? TlsMode::verified : TlsMode::disabled;
  return tls;
}
}  // namespace detail
}  // namespace outbox
