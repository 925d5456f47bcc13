#pragma once
#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <memory>
#include <string>
#include <string_view>

#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"

/// What the writer and the store share. It builds on Oracle's client and on MariaDB's, which defines LIBMARIADB.
namespace outbox::detail::mysql {

struct FreeResult {
  void operator()(MYSQL_RES* result) const { mysql_free_result(result); }
};
using Result = std::unique_ptr<MYSQL_RES, FreeResult>;

/// `name` comes from a `TableName`.
inline std::string quote_name(std::string_view name) { return "`" + std::string{name} + "`"; }

/// Hex means the same under every character set and SQL mode, which escaping does not.
inline void append_bytes(std::string& sql, std::string_view bytes) {
  append_hex(sql += "X'", bytes);
  sql += '\'';
}

inline void append_text(std::string& sql, std::string_view text) { append_bytes(sql += "_utf8mb4 ", text); }

inline std::string quote_text(std::string_view text) {
  std::string sql;
  append_text(sql, text);
  return sql;
}

/// -1 once the library has closed it.
inline int socket_of(MYSQL* db) {
#ifdef LIBMARIADB
  return mysql_get_socket(db);
#else
  return db->net.vio == nullptr ? -1 : db->net.fd;
#endif
}

struct Diagnosis {
  ErrorKind kind;
  std::string_view remedy;
};

inline Diagnosis diagnose(unsigned code) {
  // Each of these is in only one of the two libraries' headers.
  constexpr unsigned mariadb_connection_killed = 1927;
  constexpr unsigned oracle_idle_timeout = 4031;
  constexpr unsigned oracle_authentication_plugin = 2061;
  switch (code) {
    case ER_LOCK_DEADLOCK:
      return {ErrorKind::deadlock, "The transaction was rolled back; start it again"};
    case ER_LOCK_WAIT_TIMEOUT:
      return {ErrorKind::lock_timeout, "Another transaction holds a lock on the table; roll back and try again"};
    case CR_COMMANDS_OUT_OF_SYNC:
      return {ErrorKind::connection_busy, "Read or free the results of your last query first"};
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_SSL_CONNECTION_ERROR:
    case ER_SERVER_SHUTDOWN:
    case ER_NET_PACKET_TOO_LARGE:
    case ER_NET_READ_ERROR:
    case ER_NET_ERROR_ON_WRITE:
    case mariadb_connection_killed:
    case oracle_idle_timeout:
      return {ErrorKind::connection_lost, "Start again on a new connection"};
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
    case oracle_authentication_plugin:
      return {ErrorKind::access_denied,
              "Check the user and password in the URL, and percent-encode special characters"};
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
      return {ErrorKind::access_denied,
              "Grant it: a writer needs INSERT, a relay SELECT and UPDATE, and migrate() CREATE, SELECT and INSERT"};
    case ER_BAD_DB_ERROR:
      return {ErrorKind::schema, "Create the database, or mend its name in the URL"};
    case ER_NO_DB_ERROR:
      return {ErrorKind::schema, "Select the database that has the outbox table on this connection"};
    case ER_NO_SUCH_TABLE:
      return {ErrorKind::schema, "Create it with migrate() or `outboxctl migrate`, or mend the table option"};
    case ER_BAD_FIELD_ERROR:
    case ER_NO_DEFAULT_FOR_FIELD:
      return {ErrorKind::schema, "This table is not an outbox of ours; verify() lists the differences"};
    case ER_OPTION_PREVENTS_STATEMENT:
      return {ErrorKind::database, "Connect to the writable primary"};
    default:
      return {ErrorKind::database, {}};
  }
}

/// `task` completes "cannot ...".
inline Error server_error(std::string_view task, unsigned code, const char* answer, Diagnosis diagnosis) {
  std::string text =
      "cannot " + std::string{task} + ": " + printable(answer) + " (MySQL error " + std::to_string(code) + ")";
  if (!diagnosis.remedy.empty()) (text += ". ") += diagnosis.remedy;
  return {diagnosis.kind, text};
}

inline Error last_error(MYSQL* db, std::string_view task) {
  return server_error(task, mysql_errno(db), mysql_error(db), diagnose(mysql_errno(db)));
}

inline void run(MYSQL* db, std::string_view sql, std::string_view task) {
  if (mysql_real_query(db, sql.data(), sql.size()) != 0) throw last_error(db, task);
}

}  // namespace outbox::detail::mysql
