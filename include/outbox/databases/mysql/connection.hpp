#pragma once
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/socket_switch.hpp"
#include "outbox/databases/mysql/client.hpp"
#include "outbox/databases/mysql/connect.hpp"
#include "outbox/sql/connection.hpp"

namespace outbox::detail::mysql {

inline constexpr std::string_view is_read_only = "(@@read_only OR @@innodb_read_only)";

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

  /// Every proxy keeps a transaction on the primary.
  void query(std::string_view sql, const std::function<void(SqlRow)>& on_row) override {
    execute("START TRANSACTION");
    run(db_.get(), sql, task_);
    read_rows(on_row);
    execute(commit_sql);
  }

  void transact(std::span<const std::string> statements, const std::function<void(SqlRow)>& on_row) override {
    if (!std::exchange(takes_scripts_, true) &&
        mysql_set_server_option(db_.get(), MYSQL_OPTION_MULTI_STATEMENTS_ON) != 0) {
      throw last_error(db_.get(), task_);
    }
    std::string script = "START TRANSACTION;";
    for (const std::string& statement : statements) (script += statement) += ';';
    script += commit_sql;
    int status = mysql_real_query(db_.get(), script.data(), script.size()) == 0 ? 0 : 1;
    for (; status == 0; status = mysql_next_result(db_.get())) {
      const Result result{mysql_store_result(db_.get())};
      if (mysql_errno(db_.get()) != 0) break;
      if (result && on_row) for_each_row(result.get(), on_row);
    }
    if (status < 0) return;
    const auto error = std::make_exception_ptr(last_error(db_.get(), task_));
    mysql_query(db_.get(), rollback_sql);
    std::rethrow_exception(error);
  }

  void query_anywhere(std::string_view sql, const std::function<void(SqlRow)>& on_row) override {
    // After a SET that it does not know, ProxySQL refuses whatever its rules would send to a replica.
    constexpr unsigned locked_to_hostgroup = 9006;
    if (!locked_to_primary_) {
      if (mysql_real_query(db_.get(), sql.data(), sql.size()) == 0) return read_rows(on_row);
      if (mysql_errno(db_.get()) != locked_to_hostgroup) throw last_error(db_.get(), task_);
      locked_to_primary_ = true;
    }
    query(sql, on_row);
  }

 private:
  static void for_each_row(MYSQL_RES* result, const std::function<void(SqlRow)>& on_row) {
    std::vector<std::string_view> fields(mysql_num_fields(result));
    while (MYSQL_ROW row = mysql_fetch_row(result)) {
      const unsigned long* lengths = mysql_fetch_lengths(result);
      for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = {row[i], lengths[i]};
      on_row(fields);
    }
  }

  void read_rows(const std::function<void(SqlRow)>& on_row) {
    const Result result{mysql_use_result(db_.get())};
    if (!result) throw last_error(db_.get(), task_);
    for_each_row(result.get(), on_row);
    // A result that was cut short must not pass for a whole one: the missing rows would be overtaken.
    if (mysql_errno(db_.get()) != 0) throw last_error(db_.get(), task_);
  }

  /// Overrides whatever the server's defaults or `init_connect` could do to our statements.
  void configure() {
    std::string settings =
        "SET autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', "
        "sql_select_limit = 18446744073709551615, sql_safe_updates = 0, sql_big_selects = 1, "
        "innodb_lock_wait_timeout = 2, lock_wait_timeout = 2";
    bool logs_statements = false;
    bool read_only = false;
    query("SELECT @@log_bin AND @@binlog_format = 'STATEMENT', VERSION() LIKE '%MariaDB%', " +
              std::string{is_read_only} + " LIMIT 1",
          [&](SqlRow row) {
            logs_statements = row[0] == "1";
            // MariaDB would turn a long id list into a join that scans the table. It would also check columns that
            // a mark does not touch, so that one bad row failed the marks of all its neighbours.
            if (row[1] == "1") settings += ", in_predicate_conversion_threshold = 0, check_constraint_checks = 0";
            read_only = row[2] == "1";
          });
    // An administrator's account could write there all the same.
    if (read_only) throw diagnoses::read_only.error(task_, "it is read-only");
    execute(settings);
    // READ COMMITTED takes no gap locks, but InnoDB refuses to write at that level into a log of statements.
    execute(logs_statements ? "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"
                            : "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  }

  std::string task_;
  Handle db_;
  SocketInterrupter interrupter_;
  bool takes_scripts_ = false;
  bool locked_to_primary_ = false;
};

}  // namespace outbox::detail::mysql
