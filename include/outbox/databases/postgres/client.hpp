#pragma once
#include <libpq-fe.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"
#include "outbox/sql/diagnosis.hpp"

/// What the writer and the store share.
namespace outbox::detail::postgres {

struct Clear {
  void operator()(PGresult* result) const { PQclear(result); }
};
using Result = std::unique_ptr<PGresult, Clear>;

inline constexpr int binary_format = 1;

inline Diagnosis diagnose(std::string_view state) {
  if (state == "40P01" || state == "40001") return diagnoses::deadlock;
  if (state == "55P03") return diagnoses::lock_timeout;
  if (state.starts_with("08") || state.starts_with("57P")) return diagnoses::connection_lost;
  if (state.starts_with("28")) return diagnoses::wrong_password;
  if (state == "42501") return diagnoses::missing_grant;
  if (state == "3D000") return diagnoses::missing_database;
  if (state == "42P01") return diagnoses::missing_table;
  if (state == "42703" || state == "42804" || state == "23502") return diagnoses::foreign_table;
  if (state == "25006") return diagnoses::read_only;
  return {};
}

inline std::string_view state_of(const PGresult* result) {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  return state == nullptr ? "" : state;
}

/// libpq's own complaints run over several lines, of which the first has the cause.
inline std::string first_line(std::string_view text) { return printable(take_until(text, "\n")); }

/// What the server said, without the details, which quote the values of a row. `result` may be null.
inline std::string answer_of(PGconn* db, const PGresult* result) {
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  if (message == nullptr) return first_line(PQerrorMessage(db));
  return printable(message) + " (SQLSTATE " + printable(state_of(result)) + ")";
}

inline Error error_of(PGconn* db, const PGresult* result, std::string_view task) {
  const bool lost = PQstatus(db) != CONNECTION_OK;
  return (lost ? diagnoses::connection_lost : diagnose(state_of(result))).error(task, answer_of(db, result));
}

inline bool succeeded(const PGresult* result) {
  return PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
}

inline std::uint64_t rows_changed(PGresult* result) { return std::strtoull(PQcmdTuples(result), nullptr, 10); }

}  // namespace outbox::detail::postgres
