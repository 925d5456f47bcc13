#pragma once
// The notification service. Delivery is at least once, twice over: the relay may add an entry again, and Redis hands
// out again what was not acknowledged. The inbox makes each transfer count once.
#include <hiredis/hiredis.h>

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <outbox/postgres_writer.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "wallet.hpp"

namespace wallet {

class Notifier {
 public:
  /// Every call throws when a server fails. Make a new notifier then.
  Notifier(PGconn* db, const std::string& redis_host, int redis_port, std::string name)
      : db_{db},
        redis_{redisConnectWithTimeout(redis_host.c_str(), redis_port, timeout), redisFree},
        name_{std::move(name)} {
    if (!redis_ || redis_->err != 0 || redisSetTimeout(redis_.get(), timeout) != REDIS_OK) {
      throw std::runtime_error{"cannot connect to Redis"};
    }
    call("XGROUP CREATE %s %s 0 MKSTREAM", stream, group);
  }

  /// Handles what any consumer of the group took and left, this one's last life included, and then waits for news.
  void consume_some() {
    const Reply abandoned = call("XAUTOCLAIM %s %s %s 2000 0 COUNT 100", stream, group, name_.c_str());
    handle(*abandoned->element[1]);
    const Reply fresh = call("XREADGROUP GROUP %s %s COUNT 100 BLOCK 500 STREAMS %s >", group, name_.c_str(), stream);
    if (fresh->elements > 0) handle(*fresh->element[0]->element[1]);
  }

 private:
  using Reply = std::unique_ptr<redisReply, void (*)(void*)>;
  static constexpr const char* group = "notifications";
  static constexpr timeval timeout{5, 0};

  static std::string text(const redisReply* reply) { return {reply->str, reply->len}; }

  Reply call(const char* format, auto... arguments) {
    Reply reply{static_cast<redisReply*>(redisCommand(redis_.get(), format, arguments...)), freeReplyObject};
    if (!reply) throw std::runtime_error{std::string{"Redis: "} + redis_->errstr};
    if (reply->type == REDIS_REPLY_ERROR && !text(reply.get()).starts_with("BUSYGROUP")) {
      throw std::runtime_error{"Redis: " + text(reply.get())};
    }
    return reply;
  }

  void handle(const redisReply& entries) {
    for (const redisReply* entry : std::span{entries.element, entries.elements}) {
      const redisReply& list = *entry->element[1];
      std::map<std::string, std::string> fields;
      for (std::size_t i = 0; i + 1 < list.elements; i += 2) fields[text(list.element[i])] = text(list.element[i + 1]);
      notify(fields.at("id"), nlohmann::json::parse(fields.at("payload")));
      // Only after the commit. A crash in between repeats the entry, which the inbox then turns away.
      call("XACK %s %s %s", stream, group, entry->element[0]->str);
    }
  }

  void notify(std::string_view message_id, const nlohmann::json& event) {
    outbox::Transaction transaction{db_, {.table = outbox_table}};
    if (outbox::Inbox{db_, {.table = outbox_table}}.first_time(group, message_id)) {
      execute(db_, "INSERT INTO notifications VALUES ($1, $2, $3)",
              {event.at("transfer").dump(), event.at("to").dump(),
               "You received " + event.at("cents").dump() + " cents from wallet " + event.at("from").dump()});
    }
    transaction.commit();
  }

  PGconn* db_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> redis_;
  std::string name_;
};

}  // namespace wallet
