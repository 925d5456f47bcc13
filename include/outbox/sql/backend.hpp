#pragma once
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "outbox/core/store_backend.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/migrate.hpp"
#include "outbox/sql/session.hpp"

namespace outbox::detail {

/// The one SQL store. A database adds how to connect.
class SqlBackend : public StoreBackend {
 public:
  SqlBackend(const Dialect& dialect, std::string table) : dialect_{&dialect}, table_{std::move(table)} {}

  [[nodiscard]] virtual std::unique_ptr<SqlConnection> open(const std::stop_token& stop) const = 0;

  void migrate(std::stop_token stop) override { Migrator{*open(stop), *dialect_, table_}.migrate(); }
  std::unique_ptr<StoreSession> connect(std::stop_token stop) override {
    return std::make_unique<SqlSession>(open(stop), *dialect_, table_);
  }

  [[nodiscard]] const Dialect& sql() const { return *dialect_; }
  [[nodiscard]] const TableName& table() const { return table_; }

 private:
  const Dialect* dialect_;
  TableName table_;
};

}  // namespace outbox::detail
