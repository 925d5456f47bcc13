#pragma once
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>
#include <new>
#include <string>
#include <system_error>

#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"
#include "outbox/core/tls.hpp"

namespace outbox::detail {

/// The first of this thread's OpenSSL errors. It clears them, or the host's next call would find them.
inline std::string take_openssl_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason == nullptr ? "" : reason;
}

struct FreeTlsContext {
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
};
using TlsContext = std::unique_ptr<SSL_CTX, FreeTlsContext>;

inline TlsContext new_tls_context() {
  TlsContext context{SSL_CTX_new(TLS_client_method())};
  if (!context) throw std::bad_alloc{};
  return context;
}

inline void load_tls_files(SSL_CTX* context, const TlsOptions& tls) {
  const auto require = [](int result, const std::string& what, const std::string& file) {
    if (result == 1) return;
    throw Error{ErrorKind::invalid_option,
                "cannot use '" + printable(file) + "' as " + what + ": " + take_openssl_error()};
  };
  // Otherwise OpenSSL asks for a key's password on the host's terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  if (!tls.ca_file.empty()) {
    require(SSL_CTX_load_verify_locations(context, tls.ca_file.c_str(), nullptr), "ssl-ca, which must be PEM",
            tls.ca_file);
  }
  if (tls.cert_file.empty()) return;
  require(SSL_CTX_use_certificate_chain_file(context, tls.cert_file.c_str()), "ssl-cert, which must be PEM",
          tls.cert_file);
  require(SSL_CTX_use_PrivateKey_file(context, tls.key_file.c_str(), SSL_FILETYPE_PEM),
          "ssl-key, which must be the certificate's key in PEM, with no password", tls.key_file);
}

/// Throws now for a file that every connection would fail on.
inline void check_tls_files(const TlsOptions& tls) {
  if (!tls.ca_file.empty() || !tls.cert_file.empty()) load_tls_files(new_tls_context().get(), tls);
}

/// Makes `context` accept only a certificate for `host` from the named authority, or else from the system's.
inline void verify_peer(SSL_CTX* context, const TlsOptions& tls, const std::string& host) {
  load_tls_files(context, tls);
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if ((X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) != 1 &&
       X509_VERIFY_PARAM_set1_host(checks, host.c_str(), host.size()) != 1) ||
      (tls.ca_file.empty() && SSL_CTX_set_default_verify_paths(context) != 1) ||
      SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1) {
    throw Error{ErrorKind::connection_failed, "cannot set up TLS: " + take_openssl_error()};
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
}

}  // namespace outbox::detail
