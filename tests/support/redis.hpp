#pragma once
#include <hiredis/hiredis.h>

#include <functional>
#include <memory>
#include <outbox/redis.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/address.hpp"

namespace support {

inline Address redis_server() { return Address::of(environment("OUTBOX_TEST_REDIS")); }

class Redis {
 public:
  using Reply = outbox::detail::redis::Reply;

  explicit Redis(const Address& address = redis_server())
      : context_{redisConnect(address.host.c_str(), address.port), redisFree} {}

  Reply call(const std::vector<std::string>& command) const {  // NOLINT(modernize-use-nodiscard)
    std::vector<const char*> texts;
    std::vector<std::size_t> sizes;
    for (const std::string& part : command) {
      texts.push_back(part.data());
      sizes.push_back(part.size());
    }
    Reply reply{static_cast<redisReply*>(
        redisCommandArgv(context_.get(), static_cast<int>(command.size()), texts.data(), sizes.data()))};
    if (!reply) throw std::runtime_error{std::string{"Redis: "} + context_->errstr};
    if (reply->type == REDIS_REPLY_ERROR) throw std::runtime_error{command[0] + ": " + text(reply.get())};
    return reply;
  }

  [[nodiscard]] long length(const std::string& stream) const {
    return static_cast<long>(call({"XLEN", stream})->integer);
  }

  /// Goes through a stream's entries, which must have exactly the documented fields.
  void for_each(const std::string& stream, const std::function<void(const outbox::Delivery&)>& visit) const {
    for (std::string from = "-";;) {
      const Reply page = call({"XRANGE", stream, from, "+", "COUNT", "200"});
      if (page->elements == 0) return;
      for (const redisReply* entry : std::span{page->element, page->elements}) {
        from = "(" + text(entry->element[0]);
        visit(decode(*entry->element[1]));
      }
    }
  }

  [[nodiscard]] std::vector<outbox::Delivery> entries(const std::string& stream) const {
    std::vector<outbox::Delivery> messages;
    for_each(stream, [&](const outbox::Delivery& message) { messages.push_back(message); });
    return messages;
  }

 private:
  static std::string text(const redisReply* reply) { return {reply->str, reply->len}; }

  static outbox::Delivery decode(const redisReply& fields) {
    std::size_t at = 0;
    const auto next = [&](const std::string& name) {
      if (fields.elements != 10 || text(fields.element[at]) != name) throw std::runtime_error{"no field " + name};
      at += 2;
      return text(fields.element[at - 1]);
    };
    outbox::Delivery message;
    message.message_id = next("id");
    message.aggregate_id = next("key");
    message.event_type = next("type");
    message.payload = next("payload");
    message.headers_json = next("headers");
    return message;
  }

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

}  // namespace support
