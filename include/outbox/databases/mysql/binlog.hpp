#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <stop_token>
#include <string>
#include <string_view>

#include "outbox/core/socket_switch.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/binlog_filter.hpp"
#include "outbox/databases/mysql/binlog_stream.hpp"
#include "outbox/databases/mysql/connection.hpp"

namespace outbox::detail::mysql {

/// Follows the binlog as a replica does, from its end. It keeps no position: whatever was missed is in the table.
class BinlogWatch final : public StoreWatch {
 public:
  BinlogWatch(const Endpoint& endpoint, const TableName& table, const std::stop_token& stop)
      : task_{"follow the binlog of MySQL at " + endpoint.address()},
        db_{connect(impatient(endpoint), stop)},
        socket_{socket_of(db_.get()), stop},
        stream_{db_.get(), prepare(endpoint), new_server_id()},
        filter_{endpoint.database, table} {
    // The server checks the grant only now.
    filter_.wakes(next_event());
  }

  bool wait(const std::stop_token& stop) override {
    const auto interruptible = socket_.cut_on(stop);
    const auto until = std::chrono::steady_clock::now() + heartbeat / 2;
    while (!filter_.wakes(next_event())) {
      if (std::chrono::steady_clock::now() >= until) return false;
    }
    return true;
  }

 private:
  static constexpr std::chrono::milliseconds heartbeat{1000};
  /// A mark of our largest payload fits. A larger event breaks the stream, which then starts again behind it.
  static constexpr unsigned long max_event_bytes = 3 * max_payload_bytes;

  /// Three missed heartbeats are a dead stream, unless the user has asked for more patience than usual.
  static Endpoint impatient(Endpoint endpoint) {
    if (endpoint.timeout <= MySqlOptions{}.timeout)
      endpoint.timeout = std::chrono::floor<std::chrono::seconds>(3 * heartbeat);
    return endpoint;
  }

  /// The server ends any other reader with the same id, and at once one whose id is 0.
  static std::uint32_t new_server_id() {
    std::random_device random;
    return std::uniform_int_distribution<std::uint32_t>{1'000'000'000, 4'000'000'000}(random);
  }

  BinlogPosition prepare(const Endpoint& endpoint) {
    MYSQL* const db = db_.get();
    const std::string period = std::to_string(std::chrono::nanoseconds{heartbeat}.count());
    // Each server reads the names that it knows.
    run(db,
        "SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = @@global.binlog_checksum, "
        "@mariadb_slave_capability = 4, @master_heartbeat_period = " +
            period + ", @source_heartbeat_period = " + period,
        task_);
    // MySQL 8.4 renamed the statement.
    if (mysql_query(db, "SHOW BINARY LOG STATUS") != 0 &&
        (mysql_errno(db) != ER_PARSE_ERROR || mysql_query(db, "SHOW MASTER STATUS") != 0))
      fail();
    const Result result{mysql_store_result(db)};
    if (!result) fail();
    MYSQL_ROW status = mysql_fetch_row(result.get());
    require(status != nullptr && mysql_num_fields(result.get()) >= 4,
            "it is off. Set log_bin on the server, or poll instead");
    const auto lists_us = [&](const char* databases) {
      return ("," + lower_case(databases) + ",").contains("," + lower_case(endpoint.database) + ",");
    };
    require(*status[2] == '\0' ? !lists_us(status[3]) : lists_us(status[2]),
            "it leaves out this database. Change binlog-do-db or binlog-ignore-db on the server, or poll instead");
    db->net.max_packet_size = max_event_bytes;
    return {status[0], parse_number<std::uint64_t>(status[1]).value_or(0)};
  }

  std::string_view next_event() {
    const std::string_view event = stream_.next();
    if (event.empty()) fail();
    return event;
  }

  void require(bool holds, const std::string& complaint) const {
    if (!holds) throw Error{ErrorKind::database, "cannot " + task_ + ": " + complaint};
  }

  [[noreturn]] void fail() const {
    const unsigned code = mysql_errno(db_.get());
    if (code == 0) throw Error{ErrorKind::connection_lost, "cannot " + task_ + ": the server ended the stream"};
    Diagnosis diagnosis{ErrorKind::connection_lost, {}};
    if (code == ER_SPECIFIC_ACCESS_DENIED_ERROR || code == ER_ACCESS_DENIED_ERROR) {
      diagnosis = {ErrorKind::access_denied,
                   "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* to the relay's account"};
    }
    throw server_error(task_, code, mysql_error(db_.get()), diagnosis);
  }

  std::string task_;
  Handle db_;
  SocketInterrupter socket_;
  BinlogStream stream_;
  BinlogFilter filter_;
};

}  // namespace outbox::detail::mysql
