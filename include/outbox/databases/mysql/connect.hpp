#pragma once
#include <unistd.h>

#include <memory>
#include <mutex>
#include <new>
#include <stop_token>
#include <string>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/threads.hpp"
#include "outbox/databases/mysql/client.hpp"
#include "outbox/databases/mysql/options.hpp"

namespace outbox::detail::mysql {

/// Oracle's library wants this once in the process, and a start and an end in each thread. Ending the
/// library is left to the host, which may use it too.
inline void prepare_thread() {
  static std::once_flag once;
  std::call_once(once, [] { mysql_library_init(0, nullptr, nullptr); });
  struct ThreadState {
    ThreadState() { mysql_thread_init(); }
    ~ThreadState() { mysql_thread_end(); }
  };
  thread_local const ThreadState state;
}

struct Close {
  void operator()(MYSQL* db) const { mysql_close(db); }
};
using Handle = std::unique_ptr<MYSQL, Close>;

inline void set_tls(MYSQL* db, const TlsOptions& tls) {
  const auto set_file = [db](mysql_option option, const std::string& path) {
    if (path.empty()) return;
    require_option(access(path.c_str(), R_OK) == 0,
                   "cannot read the TLS file '" + printable(path) + "'; check its path");
    mysql_options(db, option, path.c_str());
  };
  set_file(MYSQL_OPT_SSL_CA, tls.ca_file);
  set_file(MYSQL_OPT_SSL_CERT, tls.cert_file);
  set_file(MYSQL_OPT_SSL_KEY, tls.key_file);
#ifdef LIBMARIADB
  // Without verification, "enforce" still falls back to plaintext, which is what `automatic` means.
  const auto encrypt = static_cast<my_bool>(tls.mode != TlsMode::disabled);
  const auto verify = static_cast<my_bool>(tls.mode == TlsMode::verified);
  mysql_options(db, MYSQL_OPT_SSL_ENFORCE, &encrypt);
  mysql_options(db, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
#else
  unsigned mode = tls.mode == TlsMode::disabled ? SSL_MODE_DISABLED : SSL_MODE_PREFERRED;
  if (tls.mode == TlsMode::verified) {
    mode = SSL_MODE_VERIFY_IDENTITY;
    if (tls.ca_file.empty()) mysql_options(db, MYSQL_OPT_SSL_CAPATH, "/etc/ssl/certs");
  }
  mysql_options(db, MYSQL_OPT_SSL_MODE, &mode);
  // Without TLS, caching_sha2_password needs the server's key whenever the server's cache is cold.
  const bool fetch_key = true;
  mysql_options(db, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &fetch_key);
#endif
}

inline Error connect_error(MYSQL* db, const Endpoint& endpoint) {
  const unsigned code = mysql_errno(db);
  Diagnosis diagnosis = diagnose(code);
  if (code == CR_SSL_CONNECTION_ERROR) {
    diagnosis = {ErrorKind::connection_failed,
                 "The server must offer TLS, with a certificate that names this host and is signed by ssl-ca"};
  } else if (diagnosis.kind != ErrorKind::access_denied && diagnosis.kind != ErrorKind::schema) {
    diagnosis = diagnoses::unreachable;
  }
  return server_error("connect to MySQL at " + endpoint.address(), code, mysql_error(db), diagnosis);
}

/// Blocks until connected. Every option that the two libraries default differently is set.
inline Handle open(const Endpoint& endpoint) {
  prepare_thread();
  Handle handle{mysql_init(nullptr)};
  MYSQL* const db = handle.get();
  if (db == nullptr) throw std::bad_alloc{};

  const auto timeout = static_cast<unsigned>(endpoint.timeout.count());
  for (const mysql_option option : {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_options(db, option, &timeout);
  }
  // Left alone, "localhost" would mean the default socket, whatever the port.
  const unsigned protocol = endpoint.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  mysql_options(db, MYSQL_OPT_PROTOCOL, &protocol);
  const unsigned send_local_files = 0;
  mysql_options(db, MYSQL_OPT_LOCAL_INFILE, &send_local_files);
  mysql_options(db, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set_tls(db, endpoint.tls);

  const bool tcp = endpoint.socket.empty();
  if (mysql_real_connect(db, tcp ? endpoint.host.c_str() : "localhost", endpoint.login.user.c_str(),
                         endpoint.login.password.c_str(), endpoint.database.c_str(), endpoint.port,
                         tcp ? nullptr : endpoint.socket.c_str(), 0) == nullptr) {
    throw connect_error(db, endpoint);
  }
  if (endpoint.tls.mode == TlsMode::verified && mysql_get_ssl_cipher(db) == nullptr) {
    throw Error{ErrorKind::connection_failed,
                "MySQL at " + endpoint.address() + " did not encrypt the connection; turn TLS on in the server"};
  }
  // MariaDB does not know the collation that Oracle's library asks for, and falls back to its default.
  run(db, "SET NAMES utf8mb4", "set up the connection to MySQL at " + endpoint.address());
  return handle;
}

inline Handle connect(Endpoint endpoint, const std::stop_token& stop) {
  prepare_thread();
  // On this thread, since the other may outlive what the callback refers to.
  endpoint.login = current_credentials(endpoint.login, std::exchange(endpoint.credentials, {}), stop);
  auto handle = abandon_on_stop([endpoint] { return open(endpoint); }, stop);
  if (!handle) throw Error{ErrorKind::connection_failed, "stopped while connecting to MySQL at " + endpoint.address()};
  return std::move(*handle);
}

}  // namespace outbox::detail::mysql
