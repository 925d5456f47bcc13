#pragma once
#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <string>
#include <string_view>

#include "outbox/core/error.hpp"
#include "outbox/core/text.hpp"
#include "outbox/databases/mysql/syntax.hpp"
#include "outbox/sql/diagnosis.hpp"

/// What the writer and the store share. It builds on Oracle's client and on MariaDB's, which defines LIBMARIADB.
namespace outbox::detail::mysql {

/// Not a `std::unique_ptr`, which would make every file that writes a message slower to compile.
template <class Handle, auto release>
class Owned {
 public:
  explicit Owned(Handle* handle) : handle_{handle} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr) release(handle_);
  }

  [[nodiscard]] Handle* get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  Handle* handle_;
};
using Result = Owned<MYSQL_RES, mysql_free_result>;

/// Spelled out, because `completion_type` can make the bare words begin anew or hang up.
inline constexpr const char* commit_sql = "COMMIT AND NO CHAIN NO RELEASE";
inline constexpr const char* rollback_sql = "ROLLBACK AND NO CHAIN NO RELEASE";

/// -1 once the library has closed it.
inline int socket_of(MYSQL* db) {
#ifdef LIBMARIADB
  return mysql_get_socket(db);
#else
  return db->net.vio == nullptr ? -1 : db->net.fd;
#endif
}

inline Diagnosis diagnose(unsigned code) {
  // Each of these is in only one of the two libraries' headers.
  constexpr unsigned mariadb_connection_killed = 1927;
  constexpr unsigned oracle_idle_timeout = 4031;
  constexpr unsigned oracle_lock_nowait = 3572;
  constexpr unsigned oracle_authentication_plugin = 2061;
  switch (code) {
    case ER_LOCK_DEADLOCK:
      return diagnoses::deadlock;
    case ER_LOCK_WAIT_TIMEOUT:
    case oracle_lock_nowait:
      return diagnoses::lock_timeout;
    case CR_COMMANDS_OUT_OF_SYNC:
      return diagnoses::busy;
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
      return diagnoses::connection_lost;
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
    case oracle_authentication_plugin:
      return diagnoses::wrong_password;
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
      return diagnoses::missing_grant;
    case ER_BAD_DB_ERROR:
      return diagnoses::missing_database;
    case ER_NO_DB_ERROR:
      return {ErrorKind::schema, "Select the database that has the outbox table on this connection"};
    case ER_NO_SUCH_TABLE:
      return diagnoses::missing_table;
    case ER_BAD_FIELD_ERROR:
    case ER_NO_DEFAULT_FOR_FIELD:
      return diagnoses::foreign_table;
    case ER_OPTION_PREVENTS_STATEMENT:
    case ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION:
    case ER_READ_ONLY_MODE:
      return diagnoses::read_only;
    default:
      return {ErrorKind::database, {}};
  }
}

inline Error server_error(std::string_view task, unsigned code, const char* answer, Diagnosis diagnosis) {
  return diagnosis.error(task, printable(answer) + " (MySQL error " + std::to_string(code) + ")");
}

inline Error last_error(MYSQL* db, std::string_view task) {
  return server_error(task, mysql_errno(db), mysql_error(db), diagnose(mysql_errno(db)));
}

inline void run(MYSQL* db, std::string_view sql, std::string_view task) {
  if (mysql_real_query(db, sql.data(), sql.size()) != 0) throw last_error(db, task);
}

}  // namespace outbox::detail::mysql
