#pragma once
#include <unistd.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/proxy.hpp"
#include "support/relays.hpp"
#include "support/servers.hpp"

namespace support {

/// So that a proxy can read the traffic.
inline constexpr const char* plaintext = "?ssl-mode=disabled";

/// For Exclusive* suites.
[[nodiscard]] inline AtExit set_in_redis(const std::string& setting, const std::string& value,
                                         const Address& server = redis_server()) {
  const std::string before = Redis{server}.call({"CONFIG", "GET", setting})->element[1]->str;
  Redis{server}.call({"CONFIG", "SET", setting, value});
  return AtExit{[=] { Redis{server}.call({"CONFIG", "SET", setting, before}); }};
}

/// A new database with an outbox in it, and a stream of the same name.
class OnServers : public WithRelays {
 public:
  const MySqlDatabase scratch;
  const std::string name = scratch.name;
  const Address address = scratch.address;
  const outbox::MySqlStore store{address.url()};
  Sql db{address.url()};

  void SetUp() override { store.migrate(); }

  void TearDown() override {
    const Redis redis;
    redis.call({"DEL", name});
    redis.call({"ACL", "DELUSER", name});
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
    return falls_to(count, [&] { return db.pending(); });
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
};

}  // namespace support
