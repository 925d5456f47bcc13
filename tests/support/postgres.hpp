#pragma once
// A plain client for the PostgreSQL that `./dev` started.
#include <outbox/postgres.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/address.hpp"

namespace support {

inline Address postgres_server() { return Address::of(environment("OUTBOX_TEST_POSTGRES")); }

/// A service's own connection.
class Pg {
 public:
  explicit Pg(const std::string& url) : db_{outbox::PostgresStore{url}.connect()} {}

  [[nodiscard]] PGconn* get() const { return db_.get(); }

  /// Runs statements, and gives the first field of each row of the last.
  std::vector<std::string> run(const std::string& sql) const {  // NOLINT(modernize-use-nodiscard)
    const outbox::detail::postgres::Result result{PQexec(get(), sql.c_str())};
    if (!outbox::detail::postgres::succeeded(result.get())) {
      throw std::runtime_error{sql.substr(0, 200) + ": " + PQerrorMessage(get())};
    }
    std::vector<std::string> values;
    values.reserve(static_cast<std::size_t>(PQntuples(result.get())));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      values.emplace_back(PQgetisnull(result.get(), row, 0) == 0 ? PQgetvalue(result.get(), row, 0) : "NULL");
    }
    return values;
  }

  [[nodiscard]] std::string value(const std::string& sql) const { return run(sql).at(0); }
  [[nodiscard]] long count(const std::string& where = "TRUE") const {
    return std::stol(value("SELECT COUNT(*) FROM outbox_messages WHERE " + where));
  }
  [[nodiscard]] long pending() const { return count("status = 'PENDING'"); }

  /// Writes in one transaction, and gives the ids.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::vector<std::string> commit(const std::vector<outbox::Message>& messages) const {
    run("BEGIN");
    auto ids = outbox::OutboxWriter{get()}.write(messages);
    run("COMMIT");
    return ids;
  }

 private:
  outbox::PostgresConnection db_;
};

/// A new database, and with it goes the role of the same name.
class PgDatabase {
 public:
  const std::string name = new_name();
  const Address address = postgres_server().in(name);

  explicit PgDatabase(const std::string& options = "") { admin("CREATE DATABASE " + name + " " + options); }
  PgDatabase(const PgDatabase&) = delete;
  PgDatabase& operator=(const PgDatabase&) = delete;
  ~PgDatabase() {
    try {
      admin("DROP DATABASE " + name + " WITH (FORCE)");
      admin("DROP ROLE IF EXISTS " + name);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the server is thrown away soon.
    }
  }

  static void admin(const std::string& sql) { Pg{postgres_server().url("?sslmode=disable")}.run(sql); }
};

}  // namespace support
