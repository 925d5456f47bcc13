#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/interruptible.hpp"
#include "outbox/databases/mysql/client.hpp"
#include "outbox/databases/mysql/connect.hpp"
#include "outbox/sql/connection.hpp"

namespace outbox::detail::mysql {

inline Handle connect(const Endpoint& endpoint, const std::stop_token& stop) {
  prepare_thread();
  auto handle = abandon_on_stop([endpoint] { return connect(endpoint); }, stop);
  if (!handle) throw Error{ErrorKind::connection_failed, "stopped while connecting to MySQL at " + endpoint.address()};
  return std::move(*handle);
}

class Connection final : public SqlConnection {
 public:
  Connection(const Endpoint& endpoint, const std::stop_token& stop)
      : task_{"use MySQL at " + endpoint.address()},
        db_{connect(endpoint, stop)},
        interrupter_{socket_of(db_.get()), stop} {
    configure();
  }

  std::uint64_t execute(std::string_view sql) override {
    run(db_.get(), sql, task_);
    return mysql_affected_rows(db_.get());
  }

  void query(std::string_view sql, const std::function<void(SqlRow)>& on_row) override {
    run(db_.get(), sql, task_);
    const Result result{mysql_use_result(db_.get())};
    if (!result) throw last_error(db_.get(), task_);
    std::vector<std::string_view> fields(mysql_num_fields(result.get()));
    while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
      const unsigned long* lengths = mysql_fetch_lengths(result.get());
      for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = {row[i], lengths[i]};
      on_row(fields);
    }
    // A result that was cut short must not pass for a whole one: the missing rows would be overtaken.
    if (mysql_errno(db_.get()) != 0) throw last_error(db_.get(), task_);
  }

 private:
  /// Overrides whatever the server's defaults or `init_connect` could do to our statements.
  void configure() {
    std::string settings =
        "SET autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', "
        "sql_select_limit = 18446744073709551615, sql_safe_updates = 0, sql_big_selects = 1, "
        "innodb_lock_wait_timeout = 2, lock_wait_timeout = 2";
    bool logs_statements = false;
    query("SELECT @@log_bin AND @@binlog_format = 'STATEMENT', VERSION() LIKE '%MariaDB%' LIMIT 1", [&](SqlRow row) {
      logs_statements = row[0] == "1";
      // MariaDB would turn a long id list into a join that scans the table. It would also check columns that
      // a mark does not touch, so that one bad row failed the marks of all its neighbours.
      if (row[1] == "1") settings += ", in_predicate_conversion_threshold = 0, check_constraint_checks = 0";
    });
    execute(settings);
    // READ COMMITTED takes no gap locks, but InnoDB refuses to write at that level into a log of statements.
    execute(logs_statements ? "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"
                            : "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  }

  std::string task_;
  Handle db_;
  SocketInterrupter interrupter_;
};

}  // namespace outbox::detail::mysql
