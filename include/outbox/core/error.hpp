#pragma once
#include <exception>
#include <stdexcept>
#include <string>

namespace outbox {

enum class ErrorKind {
  invalid_option,          ///< A URL, table name or setting makes no sense.
  invalid_message,         ///< A field is missing, too long or not UTF-8. Nothing was written.
  not_in_transaction,      ///< The server has no transaction open on the connection.
  already_in_transaction,  ///< `Transaction` was given a connection that has one open.
  connection_busy,         ///< The connection has results that its owner has not read.
  deadlock,                ///< Or a serialization failure. Roll back, and start again.
  lock_timeout,            ///< The statement gave up waiting. The transaction may still be open.
  connection_failed,       ///< No connection could be made.
  connection_lost,         ///< The connection broke, which rolls its transaction back.
  commit_outcome_unknown,  ///< The connection broke during COMMIT, which may have succeeded.
  access_denied,           ///< A wrong password or a missing grant.
  read_only,               ///< The server is a replica, or has been told to take no writes.
  schema,                  ///< The table is missing, not ours, or from a later release.
  database,                ///< Any other answer from the server.
};

/// All that the library throws. Branch on `kind()`; the text is for people and holds no secret.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& what) : std::runtime_error{what}, kind_{kind} {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

namespace detail {
inline void require_option(bool holds, const std::string& complaint) {
  if (!holds) throw Error{ErrorKind::invalid_option, complaint};
}

inline std::string describe(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

/// For what a database call threw.
inline Error as_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (...) {
    return {ErrorKind::database, describe(exception)};
  }
}
}  // namespace detail
}  // namespace outbox
