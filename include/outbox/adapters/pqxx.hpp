#pragma once
// For libpqxx 8, which you link yourself.
#include <pqxx/pqxx>
#include <string>

#include "outbox/writer.hpp"

namespace outbox {

/// `OutboxWriter writer{PqxxExecutor{transaction}}`. Errors from the server are libpqxx's own.
class PqxxExecutor {
 public:
  static constexpr Syntax syntax = postgres_syntax;

  /// A `pqxx::nontransaction` is not one of these, and so does not compile.
  explicit PqxxExecutor(pqxx::dbtransaction& transaction) : transaction_{&transaction} {}

  auto execute(const Statement& statement) {
    pqxx::params parameters;
    for (const std::string& parameter : statement.parameters) parameters.append(pqxx::zview{parameter});
    return transaction_->exec(statement.sql, parameters).affected_rows();
  }

 private:
  pqxx::dbtransaction* transaction_;
};

}  // namespace outbox
