#pragma once
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/time.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/interruptible.hpp"
#include "outbox/core/time.hpp"
#include "outbox/core/url.hpp"

namespace outbox::detail::redis {

struct Endpoint {
  std::string host;
  int port = 0;
  std::string user;
  std::optional<std::string> password;
  unsigned database = 0;

  [[nodiscard]] std::string name() const { return "Redis at " + host_and_port(host, port); }
};

inline Endpoint parse_endpoint(std::string_view text) {
  const Url url{text, "redis://[user]:password@host:6379/0, where only the host is needed"};
  require_option(url.scheme != "rediss", "rediss:// is not supported yet; reach Redis through a TLS tunnel instead");
  url.require(url.scheme == "redis", "does not start with redis://");
  url.require(url.query.empty(), "has parameters, and Redis takes none");
  // Clients disagree on whether that is a user or a password.
  url.require(url.user.empty() || url.password, "has no ':' before its '@'");
  const auto database = url.path.empty() ? 0U : parse_number<unsigned>(url.path);
  url.require(database.has_value(), "has a path that is not a database number");
  return {url.host, url.port.value_or(6379), url.user, url.password, database.value_or(0)};
}

struct FreeReply {
  void operator()(redisReply* reply) const { freeReplyObject(reply); }
};
using Reply = std::unique_ptr<redisReply, FreeReply>;

/// Redis quotes an unknown command's arguments, which may be a password or a payload.
inline std::string_view text_of(const redisReply& reply) {
  const std::string_view text{reply.str, reply.len};
  return text.substr(0, text.find(", with args beginning with"));
}

/// One logged-in connection. After any call has thrown, it is of no further use.
class Connection {
 public:
  Connection(const Endpoint& endpoint, std::chrono::milliseconds timeout, const std::stop_token& stop)
      : name_{endpoint.name()}, timeout_{timeout}, context_{open(endpoint, stop)} {
    const SocketInterrupter interrupter{socket(), stop};
    if (endpoint.password) {
      const std::string& password = *endpoint.password;
      expect_ok(endpoint.user.empty() ? call("AUTH", password) : call("AUTH", endpoint.user, password),
                "Check the user and password in the URL");
    }
    if (endpoint.database != 0) {
      expect_ok(call("SELECT", std::to_string(endpoint.database)), "Check the database number in the URL");
    }
  }

  [[nodiscard]] int socket() const { return context_->fd; }

  /// Between batches Redis has nothing to say, so anything to read means that it hung up.
  [[nodiscard]] bool closed_by_server() const {
    pollfd entry{socket(), POLLIN, 0};
    return poll(&entry, 1, 0) != 0;
  }

  /// Adds a command to the pipeline, which the next `receive` sends.
  template <class... Arguments>
  void append(const Arguments&... arguments) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the sizes go with them.
    std::array<const char*, sizeof...(arguments)> texts{std::string_view{arguments}.data()...};
    const std::array<std::size_t, sizeof...(arguments)> sizes{std::string_view{arguments}.size()...};
    if (redisAppendCommandArgv(context_.get(), sizeof...(arguments), texts.data(), sizes.data()) != REDIS_OK) fail();
  }

  Reply receive() {
    void* reply = nullptr;
    errno = 0;
    if (redisGetReply(context_.get(), &reply) != REDIS_OK) fail();
    return Reply{static_cast<redisReply*>(reply)};
  }

  template <class... Arguments>
  Reply call(const Arguments&... arguments) {
    append(arguments...);
    return receive();
  }

 private:
  struct Free {
    void operator()(redisContext* context) const { redisFree(context); }
  };
  using Context = std::unique_ptr<redisContext, Free>;

  [[nodiscard]] Context open(const Endpoint& endpoint, const std::stop_token& stop) const {
    const timeval timeout{timeout_.count() / 1000, timeout_.count() % 1000 * 1000};
    const auto connect = [host = endpoint.host, port = endpoint.port, timeout] {
      return Context{redisConnectWithTimeout(host.c_str(), port, timeout)};
    };
    Context context = abandon_on_stop(connect, stop).value_or(nullptr);
    if (!context) throw Error{ErrorKind::connection_failed, "gave up connecting to " + name_};
    if (context->err != 0 || redisSetTimeout(context.get(), timeout) != REDIS_OK) {
      throw Error{ErrorKind::connection_failed, "cannot connect to " + name_ + ": " + context->errstr};
    }
    // Keeps a firewall from silently dropping an idle connection.
    redisEnableKeepAlive(context.get());
    return context;
  }

  void expect_ok(const Reply& reply, const std::string& remedy) const {
    if (reply->type != REDIS_REPLY_ERROR) return;
    throw Error{ErrorKind::access_denied, name_ + " answered: " + std::string{text_of(*reply)} + " (" + remedy + ")"};
  }

  [[noreturn]] void fail() const {
    // hiredis 0.14 has no code of its own for a timeout.
    if (errno == EAGAIN)
      throw Error{ErrorKind::connection_lost, name_ + " did not answer within " + in_words(timeout_)};
    throw Error{ErrorKind::connection_lost, "lost the connection to " + name_ + ": " + context_->errstr};
  }

  std::string name_;
  std::chrono::milliseconds timeout_;
  Context context_;
};

}  // namespace outbox::detail::redis
