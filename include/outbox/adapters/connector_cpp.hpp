#pragma once
// For the JDBC interface of MySQL Connector/C++, which you link yourself.
#include <cppconn/connection.h>
#include <cppconn/prepared_statement.h>

#include <memory>
#include <string>

#include "outbox/writer.hpp"

namespace outbox {

/// `OutboxWriter writer{ConnectorCppExecutor{*connection}}`, after `setAutoCommit(false)`. Errors from the server are
/// `sql::SQLException`s.
class ConnectorCppExecutor {
 public:
  static constexpr Syntax syntax = mysql_syntax;

  explicit ConnectorCppExecutor(sql::Connection& connection) : connection_{&connection} {}

  int execute(const Statement& statement) {
    if (connection_->getAutoCommit()) {
      throw Error{ErrorKind::not_in_transaction, "cannot write with autocommit on; call setAutoCommit(false) first"};
    }
    const std::unique_ptr<sql::PreparedStatement> prepared{connection_->prepareStatement(statement.sql)};
    unsigned number = 0;
    for (const std::string& parameter : statement.parameters) prepared->setString(++number, parameter);
    return prepared->executeUpdate();
  }

 private:
  sql::Connection* connection_;
};

}  // namespace outbox
