#pragma once
#include <string>

#include "support/postgres.hpp"
#include "support/proxy.hpp"
#include "support/relays.hpp"

namespace support {

/// A new database with an outbox in it.
class OnPostgres : public WithRelays {
 public:
  const PgDatabase database;
  const std::string name = database.name;
  const Address address = database.address;
  const outbox::PostgresStore store{address.url()};
  Pg db{address.url()};

  void SetUp() override { store.migrate(); }

  auto relay_to_recorder() { return start(store, recorder, quick()); }

  [[nodiscard]] testing::AssertionResult drains() const {
    return falls_to(0, [&] { return db.pending(); });
  }

  /// The address for an account with no rights.
  [[nodiscard]] Address account() const {
    db.run("CREATE ROLE " + name + " LOGIN PASSWORD 's3cret'");
    return address.as(name + ":s3cret");
  }
  void grant(const std::string& rights, const std::string& tables) const {
    db.run("GRANT " + rights + " ON " + tables + " TO " + name);
  }

  /// So that the proxy can read the traffic.
  [[nodiscard]] std::string through(const Proxy& proxy) const {
    return address.at(proxy.port()).url("?sslmode=disable");
  }
};

}  // namespace support
