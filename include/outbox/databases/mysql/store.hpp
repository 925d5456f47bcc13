#pragma once
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "outbox/core/store.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/binlog.hpp"
#include "outbox/databases/mysql/connection.hpp"
#include "outbox/databases/mysql/migrate.hpp"
#include "outbox/databases/mysql/options.hpp"
#include "outbox/databases/mysql/schema.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/session.hpp"

namespace outbox {
namespace detail::mysql {

inline constexpr Dialect dialect{
    .quote_name = quote_name,
    .quote_text = quote_text,
    .now = "UTC_TIMESTAMP(6)",
    .now_plus_microseconds =
        [](std::string_view count) { return "UTC_TIMESTAMP(6) + INTERVAL (" + std::string{count} + ") MICROSECOND"; },
    .microseconds_until =
        [](std::string_view time) { return "TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(6), " + std::string{time} + ")"; },
    // On a small table the optimiser would scan, and an UPDATE would wait for the writers' open rows.
    .by_id = " FORCE INDEX (PRIMARY)",
    .by_status = " FORCE INDEX (by_status)",
    .identity = "CONCAT_WS('/', @@hostname, @@port, @@server_id /*!80000 , @@server_uuid */, DATABASE())",
    .verify = verify,
};

class Backend final : public StoreBackend {
 public:
  Backend(std::string_view url, const MySqlOptions& options)
      : endpoint_{parse_endpoint(url, options)}, table_{options.table}, binlog_{options.binlog} {
    // Here, and not first on a relay's thread, where it could race with the host's own first mysql_init.
    prepare_thread();
  }

  void migrate(std::stop_token stop) override {
    Connection db{endpoint_, stop};
    mysql::migrate(db, table_);
  }

  std::unique_ptr<StoreSession> connect(std::stop_token stop) override {
    return std::make_unique<SqlSession>(std::make_unique<Connection>(endpoint_, stop), dialect, table_);
  }

  [[nodiscard]] bool follows_log() const override { return binlog_; }
  std::unique_ptr<StoreWatch> watch(const std::stop_token& stop) override {
    return binlog_ ? std::make_unique<BinlogWatch>(endpoint_, table_, stop) : nullptr;
  }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  Endpoint endpoint_;
  TableName table_;
  bool binlog_;
};

}  // namespace detail::mysql

/// Owns a `MYSQL*`.
using MySqlConnection = detail::mysql::Handle;

/// An outbox table in MySQL or MariaDB. It makes its own connections, when they are needed.
class MySqlStore : public Store {
 public:
  /// `mysql://user:password@host:3306/database`. Throws `Error` if the URL or an option is malformed.
  explicit MySqlStore(std::string_view url, const MySqlOptions& options = {})
      : Store{std::make_shared<detail::mysql::Backend>(url, options)} {}

  /// A plain connection with this store's URL, TLS and timeout, for a program that has none of its own.
  [[nodiscard]] MySqlConnection connect() const {
    return detail::mysql::connect(static_cast<const detail::mysql::Backend&>(backend()).endpoint());
  }

  /// What `migrate()` runs, as a script for a migration tool. It suits both MySQL and MariaDB.
  static std::string schema_sql(const std::string& table = default_table) {
    std::string script = "-- outbox schema version " + std::to_string(detail::mysql::schema_version) + "\n";
    for (const std::string& statement : detail::mysql::schema_statements(detail::TableName{table})) {
      script += "\n" + statement + ";\n";
    }
    return script;
  }
};

}  // namespace outbox
