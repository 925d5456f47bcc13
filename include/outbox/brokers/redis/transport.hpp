#pragma once
#include <openssl/bio.h>
#include <openssl/ssl.h>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "outbox/brokers/openssl.hpp"
#include "outbox/brokers/redis/options.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/threads.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail::redis {

/// Bytes to and from a blocking socket, through TLS if it is asked for. hiredis 0.14 has no TLS, and that of
/// 1.x does not check the host name.
class Transport {
 public:
  Transport(int socket, const Settings& settings)
      : name_{settings.name()}, timeout_{settings.timeout}, bio_{BIO_new_socket(socket, BIO_NOCLOSE)} {
    if (!bio_) throw std::bad_alloc{};
    if (settings.tls.mode != TlsMode::verified) return;
    const TlsContext context = new_tls_context();
    verify_peer(context.get(), settings.tls, settings.host);
    BIO* filter = BIO_new_ssl(context.get(), /*client=*/1);
    if (filter == nullptr) throw std::bad_alloc{};
    bio_.reset(BIO_push(filter, bio_.release()));
    BIO_get_ssl(filter, &tls_);
    // A farewell from the host's thread to a dead socket would raise SIGPIPE.
    SSL_set_quiet_shutdown(tls_, 1);
    SSL_set_tlsext_host_name(tls_, settings.host.c_str());
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      bytes.remove_prefix(
          transfer([&](std::size_t* size) { return BIO_write_ex(bio_.get(), bytes.data(), bytes.size(), size); }));
    }
  }

  /// At least one byte.
  std::size_t read(std::span<char> into) {
    return transfer([&](std::size_t* size) { return BIO_read_ex(bio_.get(), into.data(), into.size(), size); });
  }

 private:
  struct Free {
    void operator()(BIO* chain) const { BIO_free_all(chain); }
  };

  template <class Call>
  [[nodiscard]] std::size_t transfer(Call call) const {
    const NoSigpipe on_the_hosts_thread;
    std::size_t size = 0;
    do {
      errno = 0;
      if (call(&size) == 1) return size;
    } while (errno == EINTR);
    fail(errno);
  }

  [[noreturn]] void fail(int code) const {
    std::string cause = take_openssl_error();
    if (code == EAGAIN) throw Error{ErrorKind::connection_lost, name_ + " did not answer within " + in_words(timeout_)};
    if (tls_ != nullptr && SSL_get_verify_result(tls_) != X509_V_OK) {
      throw Error{ErrorKind::connection_failed, "the certificate of " + name_ + " is rejected: " +
                                                    X509_verify_cert_error_string(SSL_get_verify_result(tls_))};
    }
    if (cause.empty()) cause = code == 0 ? "the server closed it" : std::generic_category().message(code);
    throw Error{ErrorKind::connection_lost, "lost the connection to " + name_ + ": " + cause};
  }

  std::string name_;
  std::chrono::milliseconds timeout_;
  std::unique_ptr<BIO, Free> bio_;
  SSL* tls_ = nullptr;
};

}  // namespace outbox::detail::redis
