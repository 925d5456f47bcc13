#pragma once
#include <sys/socket.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/databases/postgres/client.hpp"
#include "outbox/databases/postgres/syntax.hpp"
#include "outbox/write/driver.hpp"

namespace outbox::detail {
namespace postgres {

/// A caller's connection. Nothing is prepared by name, so a pooler may change the server's between transactions.
class Borrowed {
 public:
  explicit Borrowed(PGconn* db) : db_{db} {
    require_option(db != nullptr, "the PGconn* is null; connect first");
    syntax_.append_bytes = append_raw_parameter;
    syntax_.append_text = append_as_text<append_raw_parameter>;
  }

  [[nodiscard]] bool in_transaction() const { return status() == PQTRANS_INTRANS; }
  [[nodiscard]] bool idle() const { return status() == PQTRANS_IDLE; }

  void begin() { require_success(Result{PQexec(db_, "BEGIN")}, "begin a transaction"); }

  /// Only after `in_transaction`: the COMMIT of one that has failed succeeds, as a rollback.
  void commit() {
    const Result result{PQexec(db_, "COMMIT")};
    if (succeeded(result.get())) return;
    if (error_of(db_, result.get(), "").kind() != ErrorKind::connection_lost)
      throw error_of(db_, result.get(), "commit");
    throw diagnoses::commit_lost.error("tell whether COMMIT succeeded", answer_of(db_, result.get()));
  }

  void rollback() noexcept {
    // PQexec would throw the caller's results away, and wait for them first. Hanging up rolls back too.
    if (busy()) {
      shutdown(PQsocket(db_), SHUT_RDWR);
    } else if (PQtransactionStatus(db_) == PQTRANS_INTRANS || PQtransactionStatus(db_) == PQTRANS_INERROR) {
      const Result unread{PQexec(db_, "ROLLBACK")};
    }
  }

 protected:
  [[nodiscard]] const Syntax& syntax_for(std::span<const Message> /*messages*/) const { return syntax_; }

  std::uint64_t run(std::span<const Statement> statements, std::string_view task) {
    std::uint64_t changed = 0;
    for (const Statement& statement : statements) {
      std::vector<const char*> values;
      std::vector<int> lengths;
      values.reserve(statement.parameters.size());
      lengths.reserve(statement.parameters.size());
      for (const std::string& parameter : statement.parameters) {
        values.push_back(parameter.data());
        lengths.push_back(static_cast<int>(parameter.size()));
      }
      const std::vector<int> formats(values.size(), binary_format);
      const Result result{PQexecParams(db_, statement.sql.c_str(), static_cast<int>(values.size()), nullptr,
                                       values.data(), lengths.data(), formats.data(), binary_format)};
      require_success(result, task);
      changed = rows_changed(result.get());
    }
    return changed;
  }

 private:
  static void append_raw_parameter(Statement& statement, std::string_view bytes) { add_parameter(statement) = bytes; }

  [[nodiscard]] bool busy() const {
    return PQtransactionStatus(db_) == PQTRANS_ACTIVE ||
           (PQstatus(db_) == CONNECTION_OK && PQpipelineStatus(db_) != PQ_PIPELINE_OFF);
  }

  [[nodiscard]] PGTransactionStatusType status() const {
    if (PQstatus(db_) != CONNECTION_OK) throw diagnoses::connection_lost.error("use the connection", "it is not open");
    if (busy()) throw diagnoses::busy.error("use the connection", "it has unread results, or is in pipeline mode");
    return PQtransactionStatus(db_);
  }

  void require_success(const Result& result, std::string_view task) const {
    if (!succeeded(result.get())) throw error_of(db_, result.get(), task);
  }

  PGconn* db_;
  Syntax syntax_ = postgres_syntax;
};

}  // namespace postgres

template <>
class Driver<PGconn*> : public SqlDriver<postgres::Borrowed> {
 public:
  using SqlDriver::SqlDriver;
};

}  // namespace outbox::detail
