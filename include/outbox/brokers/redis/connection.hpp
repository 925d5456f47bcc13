#pragma once
#include <hiredis/hiredis.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "outbox/brokers/redis/options.hpp"
#include "outbox/brokers/redis/transport.hpp"
#include "outbox/core/error.hpp"
#include "outbox/core/socket_switch.hpp"
#include "outbox/core/threads.hpp"
#include "outbox/core/time.hpp"

namespace outbox::detail::redis {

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
  Connection(const Settings& settings, const std::stop_token& stop)
      : name_{settings.name()},
        context_{open(settings, stop)},
        socket_{context_->fd},
        transport_{context_->fd, settings} {
    const auto interruptible = socket_.cut_on(stop);
    if (settings.password) {
      const std::string& password = *settings.password;
      expect_ok(settings.user.empty() ? call({"AUTH", password}) : call({"AUTH", settings.user, password}),
                "Check the user and password in the URL");
    }
    if (settings.database != 0) {
      expect_ok(call({"SELECT", std::to_string(settings.database)}), "Check the database number in the URL");
    }
  }

  [[nodiscard]] const SocketSwitch& socket() const { return socket_; }

  /// Between batches Redis has nothing to say, so anything to read means that it hung up.
  [[nodiscard]] bool closed_by_server() const {
    pollfd entry{socket_.fd(), POLLIN, 0};
    return poll(&entry, 1, 0) != 0;
  }

  /// Adds a command to the pipeline, all of which the next `receive` sends. hiredis's own formatting, with a `sprintf`
  /// for each part, took a sixth of the relay's time.
  void append(std::span<const std::string_view> command) {
    constexpr std::size_t most_framing = 25;
    std::size_t bytes = most_framing;
    for (const std::string_view part : command) bytes += part.size() + most_framing;
    const std::size_t start = pipeline_.size();
    pipeline_.resize(start + bytes);
    char* out = &pipeline_[start];
    const auto end_line = [&] { out = std::copy_n("\r\n", 2, out); };
    const auto announce = [&](char kind, std::size_t count) {
      *out = kind;
      out = std::to_chars(out + 1, out + most_framing, count).ptr;
      end_line();
    };
    announce('*', command.size());
    for (const std::string_view part : command) {
      announce('$', part.size());
      out = std::ranges::copy(part, out).out;
      end_line();
    }
    pipeline_.resize(static_cast<std::size_t>(out - pipeline_.data()));
    // Redis works on this much while we go on.
    if (pipeline_.size() >= std::size_t{64} << 10U) flush();
  }

  Reply receive() {
    flush();
    for (;;) {
      void* reply = nullptr;
      if (redisReaderGetReply(context_->reader, &reply) != REDIS_OK) {
        throw Error{ErrorKind::connection_lost,
                    name_ + " does not speak Redis's protocol: " + context_->reader->errstr};
      }
      if (reply != nullptr) return Reply{static_cast<redisReply*>(reply)};
      redisReaderFeed(context_->reader, received_.data(), transport_.read(received_));
    }
  }

  Reply call(std::initializer_list<std::string_view> command) {
    append(command);
    return receive();
  }

  /// Starts a transaction, unless this user may not. It waits for the answer, as commands sent behind a MULTI that
  /// fails would run one by one.
  bool begin() {
    may_transact_ = may_transact_ && call({"MULTI"})->type == REDIS_REPLY_STATUS;
    return may_transact_;
  }

  /// Nothing where CONFIG is not allowed.
  std::optional<std::string> setting(std::string_view name) {
    const auto reply = call({"CONFIG", "GET", name});
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements != 2) return std::nullopt;
    return std::string{text_of(*reply->element[1])};
  }

  /// The largest value that the server takes. Where CONFIG is not allowed, its default is assumed, which every
  /// payload fits. One that is below `wanted` is asked for again, since somebody may have raised it.
  std::size_t value_limit(std::size_t wanted) {
    if (value_limit_ >= wanted) return value_limit_;
    const auto bytes = [&](std::string_view name) {
      return parse_number<std::size_t>(setting(name).value_or("")).value_or(std::size_t{512} << 20U);
    };
    // The query buffer holds the rest of the command too.
    constexpr std::size_t rest_of_command = std::size_t{32} << 10U;
    return value_limit_ = std::min(bytes("proto-max-bulk-len"), bytes("client-query-buffer-limit") - rest_of_command);
  }

 private:
  struct Free {
    void operator()(redisContext* context) const { redisFree(context); }
  };
  using Context = std::unique_ptr<redisContext, Free>;

  [[nodiscard]] Context open(const Settings& settings, const std::stop_token& stop) const {
    const timeval timeout = to_timeval(settings.timeout);
    const auto connect = [host = settings.host, port = settings.port, timeout] {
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

  void flush() {
    transport_.write(pipeline_);
    pipeline_.clear();
  }

  void expect_ok(const Reply& reply, const std::string& remedy) const {
    if (reply->type != REDIS_REPLY_ERROR) return;
    throw Error{ErrorKind::access_denied, name_ + " answered: " + std::string{text_of(*reply)} + " (" + remedy + ")"};
  }

  std::string name_;
  Context context_;
  SocketSwitch socket_;
  Transport transport_;
  std::size_t value_limit_ = 0;
  bool may_transact_ = true;
  std::string pipeline_;
  std::array<char, std::size_t{16} << 10U> received_{};
};

}  // namespace outbox::detail::redis
