#pragma once
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/store.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/postgres/connection.hpp"
#include "outbox/databases/postgres/dialect.hpp"
#include "outbox/databases/postgres/listener.hpp"
#include "outbox/databases/postgres/options.hpp"
#include "outbox/sql/backend.hpp"

namespace outbox {
namespace detail::postgres {

class Backend final : public SqlBackend {
 public:
  Backend(std::string_view url, const PostgresOptions& options)
      : SqlBackend{dialect, options.table}, endpoint_{parse_endpoint(url, options)}, listens_{options.listen_notify} {}

  [[nodiscard]] std::unique_ptr<SqlConnection> open(const std::stop_token& stop) const override {
    return std::make_unique<Connection>(endpoint_, stop);
  }

  void migrate(std::stop_token stop) override {
    SqlBackend::migrate(stop);
    if (!listens_) return;
    Connection db{endpoint_, stop};
    if (!has_notify_triggers(db, table()) && !create(db, table(), notify_triggers(table()))) {
      throw diagnoses::lock_timeout.error("add the outbox_notify triggers", "a writer's transaction is still open");
    }
  }

  [[nodiscard]] bool follows_log() const override { return listens_; }
  std::unique_ptr<StoreWatch> watch(const std::stop_token& stop) override {
    return listens_ ? std::make_unique<Listener>(endpoint_, table(), stop) : nullptr;
  }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  Endpoint endpoint_;
  bool listens_;
};

}  // namespace detail::postgres

/// Owns a `PGconn*`.
using PostgresConnection = detail::postgres::Handle;

/// An outbox table in PostgreSQL. It makes its own connections, when they are needed.
class PostgresStore : public Store {
 public:
  /// `postgresql://user:password@host:5432/database`. Throws `Error` if the URL or an option is malformed.
  explicit PostgresStore(std::string_view url, const PostgresOptions& options = {})
      : Store{std::make_shared<detail::postgres::Backend>(url, options)} {}

  /// A plain connection with this store's URL, TLS and credentials, for a program that has none of its own.
  [[nodiscard]] PostgresConnection connect() const {
    return detail::postgres::connect(static_cast<const detail::postgres::Backend&>(backend()).endpoint(), {});
  }

  /// What `migrate()` runs, as a script for a migration tool.
  static std::string schema_sql(const PostgresOptions& options = {}) {
    const detail::TableName table{options.table};
    return detail::script_of(detail::postgres::schema(table), options.listen_notify
                                                                  ? detail::postgres::notify_triggers(table)
                                                                  : std::vector<std::string>{});
  }
};

}  // namespace outbox
