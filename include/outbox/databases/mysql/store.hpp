#pragma once
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "outbox/core/store.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/binlog.hpp"
#include "outbox/databases/mysql/connection.hpp"
#include "outbox/databases/mysql/dialect.hpp"
#include "outbox/databases/mysql/options.hpp"
#include "outbox/sql/backend.hpp"

namespace outbox {
namespace detail::mysql {

class Backend final : public SqlBackend {
 public:
  Backend(std::string_view url, const MySqlOptions& options)
      : SqlBackend{dialect, options.table}, endpoint_{parse_endpoint(url, options)}, binlog_{options.binlog} {
    // Here, and not first on a relay's thread, where it could race with the host's own first mysql_init.
    prepare_thread();
  }

  [[nodiscard]] std::unique_ptr<SqlConnection> open(const std::stop_token& stop) const override {
    return std::make_unique<Connection>(endpoint_, stop);
  }

  [[nodiscard]] bool follows_log() const override { return binlog_; }
  std::unique_ptr<StoreWatch> watch(const std::stop_token& stop) override {
    return binlog_ ? std::make_unique<BinlogWatch>(endpoint_, table(), stop) : nullptr;
  }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  Endpoint endpoint_;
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

  /// A plain connection with this store's URL, TLS, timeout and credentials, for a program that has none of its own.
  [[nodiscard]] MySqlConnection connect() const {
    return detail::mysql::connect(static_cast<const detail::mysql::Backend&>(backend()).endpoint(), {});
  }

  /// What `migrate()` runs, as a script for a migration tool. It suits both MySQL and MariaDB.
  static std::string schema_sql(const MySqlOptions& options = {}) {
    return detail::script_of(detail::mysql::schema(detail::TableName{options.table}));
  }
};

}  // namespace outbox
