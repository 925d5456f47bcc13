#pragma once
// The stores behind one interface, for the conformance suite. OUTBOX_TEST_STORE is a server's URL, or "memory".
#include <atomic>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "support/intercepted.hpp"
#include "support/postgres.hpp"
#include "support/relays.hpp"
#include "support/servers.hpp"

namespace support {

/// A service's connection.
class Client {
 public:
  virtual ~Client() = default;
  virtual void run(const std::string& /*sql*/) { throw std::logic_error{"memory has no SQL"}; }
  virtual void begin() = 0;
  virtual void commit() = 0;
  virtual void rollback() = 0;
  virtual outbox::AnyWriter writer() = 0;
  virtual bool first_time(const std::string& consumer, const std::string& id) = 0;

  /// Runs `work` on a writer, in a transaction of its own.
  auto committing(const auto& work) {
    begin();
    auto result = work(writer());
    commit();
    return result;
  }
  Texts write(const std::vector<Message>& messages) {
    return committing([&](outbox::AnyWriter to) { return to.write(messages); });
  }
  std::string schedule(const Message& message, const outbox::Due& due) {
    return committing([&](outbox::AnyWriter to) { return to.schedule(message, due); });
  }
  bool cancel(const std::string& id) {
    return committing([&](outbox::AnyWriter to) { return to.cancel(id); });
  }
};

/// A new, empty database.
class Database {
 public:
  virtual ~Database() = default;
  virtual outbox::Store store(const std::string& table) = 0;
  virtual std::unique_ptr<Client> connect() = 0;
  [[nodiscard]] virtual std::string url() const { return "memory"; }
  virtual Texts run(const std::string& /*sql*/) { throw std::logic_error{"memory has no SQL"}; }
  virtual long pending() = 0;
  virtual long scheduled() = 0;
  /// Each row that was refused, as "status attempts last_error".
  virtual Texts refusals() = 0;
  /// Deletes every message, and starts the ids again.
  virtual void truncate() = 0;
  /// Returns the store on which the next mark fails, as the victim of a deadlock where there are any.
  virtual outbox::Store fail_one_mark() = 0;
};

template <class Connection>
class SqlClient final : public Client {
 public:
  explicit SqlClient(const std::string& url) : db_{url} {}
  void run(const std::string& sql) override { db_.run(sql); }
  void begin() override { db_.run("BEGIN"); }
  void commit() override { db_.run("COMMIT"); }
  void rollback() override { db_.run("ROLLBACK"); }
  outbox::AnyWriter writer() override { return outbox::OutboxWriter{db_.get()}; }
  bool first_time(const std::string& consumer, const std::string& id) override {
    return outbox::Inbox{db_.get()}.first_time(consumer, id);
  }

 private:
  Connection db_;
};

template <class Scratch, class Store, class Connection>
class SqlDatabase final : public Database {
 public:
  /// `server` may be a pooler.
  SqlDatabase(const Address& server, std::string truncate, Texts sabotage)
      : url_{server.in(scratch_.name).url()}, truncate_{std::move(truncate)}, sabotage_{std::move(sabotage)} {}

  outbox::Store store(const std::string& table) override { return Store{url_, {.table = table}}; }
  std::unique_ptr<Client> connect() override { return std::make_unique<SqlClient<Connection>>(url_); }
  [[nodiscard]] std::string url() const override { return url_; }
  Texts run(const std::string& sql) override { return db_.run(sql); }
  long pending() override { return db_.pending(); }
  long scheduled() override { return std::stol(db_.value("SELECT COUNT(*) FROM outbox_messages_scheduled")); }
  Texts refusals() override {
    return db_.run(
        "SELECT CONCAT(status, ' ', attempts, ' ', last_error) FROM outbox_messages WHERE attempts > 0 ORDER BY id");
  }
  void truncate() override { Connection{url_}.run(truncate_); }
  outbox::Store fail_one_mark() override {
    for (const std::string& sql : sabotage_) db_.run(sql);
    return store(outbox::default_table);
  }

 private:
  Scratch scratch_;
  std::string url_;
  Connection db_{scratch_.address.url()};
  std::string truncate_;
  Texts sabotage_;
};

class MemoryClient final : public Client {
 public:
  explicit MemoryClient(const outbox::testing::MemoryStore& store) : db_{store} {}
  void begin() override { db_.begin(); }
  void commit() override { db_.commit(); }
  void rollback() override { db_.rollback(); }
  outbox::AnyWriter writer() override { return outbox::OutboxWriter{&db_}; }
  bool first_time(const std::string& consumer, const std::string& id) override {
    return outbox::Inbox{&db_}.first_time(consumer, id);
  }

 private:
  outbox::testing::MemoryConnection db_;
};

class MemoryDatabase final : public Database {
 public:
  outbox::Store store(const std::string& /*table*/) override { return store_; }
  std::unique_ptr<Client> connect() override { return std::make_unique<MemoryClient>(store_); }
  long pending() override { return static_cast<long>(store_.pending()); }
  long scheduled() override { return static_cast<long>(store_.scheduled()); }
  Texts refusals() override {
    Texts lines;
    for (const auto& row : store_.messages()) {
      if (row.attempts == 0) continue;
      lines.push_back(std::string{outbox::detail::status_names.at(static_cast<std::size_t>(row.status))} + " " +
                      std::to_string(row.attempts) + " " + row.last_error);
    }
    return lines;
  }
  void truncate() override { store_.truncate(); }
  outbox::Store fail_one_mark() override {
    return losing_replies(store_, [this](std::string_view call) { return call == "mark" && !failed_.exchange(true); });
  }

 private:
  outbox::testing::MemoryStore store_;
  std::atomic<bool> failed_ = false;
};

inline std::unique_ptr<Database> new_database() {
  const std::string url = environment("OUTBOX_TEST_STORE");
  if (url == "memory") return std::make_unique<MemoryDatabase>();
  // On MySQL the failure lasts until the table `broken` is emptied. A sequence is not rolled back, so on PostgreSQL it
  // happens once.
  if (url.starts_with("mysql")) {
    return std::make_unique<SqlDatabase<MySqlDatabase, outbox::MySqlStore, Sql>>(
        Address::of(url), "TRUNCATE outbox_messages",
        Texts{"CREATE TABLE broken (n INT PRIMARY KEY)", "INSERT INTO broken VALUES (1)",
              "CREATE TRIGGER t BEFORE UPDATE ON outbox_messages FOR EACH ROW IF EXISTS (SELECT * FROM broken) THEN "
              "SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END IF"});
  }
  return std::make_unique<SqlDatabase<PgDatabase, outbox::PostgresStore, Pg>>(
      Address::of(url), "TRUNCATE outbox_messages RESTART IDENTITY",
      Texts{"CREATE SEQUENCE once",
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF nextval('once') = 1 THEN "
            "RAISE deadlock_detected; END IF; RETURN NEW; END $$",
            "CREATE TRIGGER t BEFORE UPDATE ON outbox_messages FOR EACH ROW EXECUTE FUNCTION f()"});
}

/// Behind the pooler there are two connections to the server, so a test keeps at most one transaction open.
class OnAnyStore : public WithRelays {
 public:
  const std::unique_ptr<Database> database = new_database();
  const outbox::Store store = database->store(outbox::default_table);
  const std::unique_ptr<Client> db = database->connect();

  void SetUp() override { store.migrate(); }

  auto relay_to_recorder() { return start(store, recorder, quick()); }
  [[nodiscard]] testing::AssertionResult pending_falls_to(long count) const {
    return falls_to(count, [&] { return database->pending(); });
  }
  [[nodiscard]] testing::AssertionResult drains() const { return pending_falls_to(0); }
};

}  // namespace support
