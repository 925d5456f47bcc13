#pragma once
#include <exception>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"

namespace outbox {

struct Credentials {
  std::string user{};  ///< Empty keeps the URL's.
  std::string password{};
};

/// Called before each new connection, from any thread and from several at once. Throwing fails that connection. If it
/// may block, it must return once `stop` is requested.
using CredentialsCallback = std::function<Credentials(std::stop_token stop)>;

namespace detail {
inline Credentials current_credentials(Credentials from_url, const CredentialsCallback& callback,
                                       const std::stop_token& stop) {
  if (!callback) return from_url;
  try {
    Credentials given = callback(stop);
    if (given.user.empty()) given.user = std::move(from_url.user);
    return given;
  } catch (...) {
    throw Error{ErrorKind::connection_failed,
                "the credentials callback threw: " + printable(describe(std::current_exception()))};
  }
}
}  // namespace detail
}  // namespace outbox
