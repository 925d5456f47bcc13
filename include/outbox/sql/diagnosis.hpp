#pragma once
#include <string>
#include <string_view>

#include "outbox/core/error.hpp"

namespace outbox::detail {

/// What a server's error code means, and what to do about it.
struct Diagnosis {
  ErrorKind kind = ErrorKind::database;
  std::string_view remedy;

  /// `task` completes "cannot ...".
  [[nodiscard]] Error error(std::string_view task, const std::string& answer) const {
    std::string text = "cannot " + std::string{task} + ": " + answer;
    if (!remedy.empty()) (text += ". ") += remedy;
    return {kind, text};
  }
};

/// Those that every database has.
namespace diagnoses {
inline constexpr Diagnosis deadlock{ErrorKind::deadlock, "The transaction is lost; roll back and start it again"};
inline constexpr Diagnosis lock_timeout{ErrorKind::lock_timeout,
                                        "Another transaction holds a lock on the table; roll back and try again"};
inline constexpr Diagnosis busy{ErrorKind::connection_busy, "Read or free the results of your last query first"};
inline constexpr Diagnosis unreachable{ErrorKind::connection_failed,
                                       "Check that the server is up, and its host and port"};
inline constexpr Diagnosis connection_lost{ErrorKind::connection_lost, "Start again on a new connection"};
inline constexpr Diagnosis commit_lost{
    ErrorKind::commit_outcome_unknown,
    "Do not repeat it blindly: look up a message_id of the transaction on a new connection"};
inline constexpr Diagnosis wrong_password{
    ErrorKind::access_denied, "Check the user and password in the URL, and percent-encode special characters"};
inline constexpr Diagnosis missing_grant{
    ErrorKind::access_denied, "Grant it: a writer needs INSERT, and the manual's page on deploying lists the rest"};
inline constexpr Diagnosis missing_database{ErrorKind::schema, "Create the database, or mend its name in the URL"};
inline constexpr Diagnosis missing_table{ErrorKind::schema,
                                         "Create it with migrate() or `outboxctl migrate`, or mend the table option"};
inline constexpr Diagnosis foreign_table{ErrorKind::schema,
                                         "This table is not an outbox of ours; verify() lists the differences"};
inline constexpr Diagnosis read_only{ErrorKind::read_only, "Connect to the writable primary"};
}  // namespace diagnoses

}  // namespace outbox::detail
