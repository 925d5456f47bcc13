#pragma once
// Plain clients for the servers that `./dev` started, to see what is really there.
#include <hiredis/hiredis.h>

#include <functional>
#include <memory>
#include <outbox/mysql.hpp>
#include <outbox/redis.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/address.hpp"
#include "support/waiting.hpp"

namespace support {

inline Address mysql_server() { return Address::of(environment("OUTBOX_TEST_MYSQL")); }
inline Address redis_server() { return Address::of(environment("OUTBOX_TEST_REDIS")); }

/// A service's own connection.
class Sql {
 public:
  explicit Sql(const std::string& url)
      : db_{outbox::MySqlStore{url, {.timeout = std::chrono::seconds{300}}}.connect()} {}

  [[nodiscard]] MYSQL* get() const { return db_.get(); }

  /// Runs a statement, and gives the first field of each row.
  std::vector<std::string> run(const std::string& sql) const {  // NOLINT(modernize-use-nodiscard)
    if (mysql_real_query(get(), sql.data(), sql.size()) != 0) {
      throw std::runtime_error{sql.substr(0, 200) + ": " + mysql_error(get())};
    }
    std::vector<std::string> values;
    if (const outbox::detail::mysql::Result result{mysql_store_result(get())}) {
      while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
        values.push_back(row[0] == nullptr ? "NULL" : std::string{row[0], *mysql_fetch_lengths(result.get())});
      }
    }
    return values;
  }

  [[nodiscard]] std::string value(const std::string& sql) const { return run(sql).at(0); }
  [[nodiscard]] long count(const std::string& where = "TRUE") const {
    return std::stol(value("SELECT COUNT(*) FROM outbox_messages WHERE " + where));
  }
  [[nodiscard]] long pending() const { return count("status = 'PENDING'"); }

  /// Writes in one transaction, and gives the ids.
  std::vector<std::string> commit(const std::vector<outbox::Message>& messages,  // NOLINT(modernize-use-nodiscard)
                                  const std::string& table = outbox::default_table) const {
    run("BEGIN");
    auto ids = outbox::OutboxWriter{get(), {.table = table}}.write(messages);
    run("COMMIT");
    return ids;
  }

 private:
  outbox::MySqlConnection db_;
};

/// A new database, and with it goes the account of the same name.
class MySqlDatabase {
 public:
  const std::string name = "test_" + outbox::detail::new_uuid().substr(24);
  const Address address = mysql_server().in(name);

  MySqlDatabase() { Sql{mysql_server().url()}.run("CREATE DATABASE " + name); }
  MySqlDatabase(const MySqlDatabase&) = delete;
  MySqlDatabase& operator=(const MySqlDatabase&) = delete;
  ~MySqlDatabase() {
    try {
      const Sql admin{mysql_server().url()};
      admin.run("DROP DATABASE " + name);
      admin.run("DROP USER IF EXISTS " + name);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the server is thrown away soon.
    }
  }
};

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
