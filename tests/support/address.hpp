#pragma once
// Where the servers are that `./dev` started.
#include <cstdlib>
#include <outbox/core/url.hpp>
#include <outbox/core/uuid.hpp>
#include <stdexcept>
#include <string>

#include "support/process.hpp"

namespace support {

inline std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): none of these is ever set.
  if (value == nullptr)
    throw std::runtime_error{name + " is not set. Run this through ./dev, which starts the servers"};
  return value;
}

inline std::string program(const std::string& name) { return OUTBOX_BIN "/" + name; }

/// For a test's own database, account, stream or topic.
inline std::string new_name() { return "test_" + outbox::detail::new_uuid().substr(24); }

/// `action` is start, stop or kill.
inline void control_server(const std::string& action, const std::string& name) {
  output_of({OUTBOX_SERVER_SCRIPT, action, name});
}

/// The parts of a server's URL, to be changed one at a time.
struct Address {
  std::string scheme;
  std::string credentials;
  std::string host;
  int port;
  std::string path;

  static Address of(const std::string& text) {
    const outbox::detail::Url url{text, "the output of tools/dev/server url"};
    return {url.scheme, url.password ? url.user + ":" + *url.password : "", url.host, url.port.value_or(0), url.path};
  }

  [[nodiscard]] Address as(const std::string& user) const { return {scheme, user, host, port, path}; }
  [[nodiscard]] Address at(int other_port) const { return {scheme, credentials, host, other_port, path}; }
  [[nodiscard]] Address in(const std::string& database) const { return {scheme, credentials, host, port, database}; }
  [[nodiscard]] std::string url(const std::string& query = "") const {
    return scheme + "://" + (credentials.empty() ? "" : credentials + "@") + host + ":" + std::to_string(port) + "/" +
           path + query;
  }
};

inline Address server_address(const std::string& name, const std::string& listener = "plain") {
  return Address::of(output_of({OUTBOX_SERVER_SCRIPT, "url", name, listener}));
}

/// A certificate or key of the servers, or a place for a scratch file.
inline std::string server_file(const std::string& name) { return environment("OUTBOX_SERVERS") + "/" + name; }

}  // namespace support
