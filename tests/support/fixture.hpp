#pragma once
#include <unistd.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/checks.hpp"
#include "support/proxy.hpp"
#include "support/servers.hpp"

namespace support {

/// So that a proxy can read the traffic.
inline constexpr const char* plaintext = "?ssl-mode=disabled";

class AtExit {
 public:
  explicit AtExit(std::function<void()> action) : action_{std::move(action)} {}
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() { action_(); }

 private:
  std::function<void()> action_;
};

/// A new database with an outbox in it, and a stream of the same name.
class OnServers : public testing::Test {
 public:
  const std::string name = "test_" + outbox::detail::new_uuid().substr(24);
  const Address address = create_database();
  const outbox::MySqlStore store{address.url()};
  Sql db{address.url()};
  Log log;
  const outbox::testing::RecordingPublisher recorder{};

  void SetUp() override { store.migrate(); }

  void TearDown() override {
    db.run("ROLLBACK");
    db.run("DROP DATABASE " + name);
    db.run("DROP USER IF EXISTS " + name);
    const Redis redis;
    redis.call({"DEL", name});
    redis.call({"ACL", "DELUSER", name});
  }

  /// The defaults, with shorter waits.
  outbox::RelayOptions quick() {
    return {
        .retry = {.initial = 20ms, .cap = 200ms}, .reconnect = {.initial = 10ms, .cap = 200ms}, .log = log.logger()};
  }

  template <class Publisher>
  static outbox::Relay<Publisher> start(const outbox::Store& from, Publisher publisher, outbox::RelayOptions options) {
    outbox::Relay relay{from, std::move(publisher), std::move(options)};
    relay.start();
    return relay;
  }
  auto relay_to_recorder() { return start(store, recorder, quick()); }
  auto relay_to_redis(const Address& redis = redis_server()) {
    return start(store, outbox::RedisPublisher{redis.url()}, quick());
  }

  /// Commits messages that are bound for this test's stream.
  Texts commit(std::vector<Message> messages) const {
    return commit_on(db, std::move(messages));
  }  // NOLINT(modernize-use-nodiscard)
  Texts commit_on(const Sql& connection, std::vector<Message> messages) const {  // NOLINT(modernize-use-nodiscard)
    for (Message& message : messages) {
      if (message.destination.empty()) message.destination = name;
    }
    return connection.commit(messages);
  }

  [[nodiscard]] testing::AssertionResult pending_falls_to(long count) const {
    if (eventually([&] { return db.pending() == count; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << db.pending() << " are pending. The log:\n" << log.text();
  }
  [[nodiscard]] testing::AssertionResult drains() const { return pending_falls_to(0); }

  [[nodiscard]] std::vector<Delivery> stream() const { return Redis{}.entries(name); }

  /// The address for an account with only these rights in this database.
  [[nodiscard]] Address account(const std::string& rights) const {
    db.run("CREATE USER " + name + " IDENTIFIED BY 's3cret'");
    db.run("GRANT " + rights + " ON " + name + ".* TO " + name);
    return address.as(name + ":s3cret");
  }

  /// For Exclusive* suites. `value` is SQL, and so must the old value be.
  [[nodiscard]] AtExit set_global(const std::string& variable, const std::string& value) const {
    const std::string before = db.value("SELECT @@GLOBAL." + variable);
    db.run("SET GLOBAL " + variable + " = " + value);
    return AtExit{[=] { Sql{mysql_server().url()}.run("SET GLOBAL " + variable + " = " + before); }};
  }

  [[nodiscard]] bool on_mariadb() const { return has(db.value("SELECT VERSION()"), "MariaDB"); }

 private:
  [[nodiscard]] Address create_database() const {
    Sql{mysql_server().url()}.run("CREATE DATABASE " + name);
    return mysql_server().in(name);
  }
};

}  // namespace support
