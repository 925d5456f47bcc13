#pragma once
#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/databases/mysql/client.hpp"
#include "outbox/databases/mysql/insert.hpp"
#include "outbox/write/driver.hpp"

namespace outbox::detail {

template <>
class Driver<MYSQL*> {
 public:
  Driver(MYSQL* db, TableName table) : db_{db}, table_{std::move(table)} {
    require_option(db != nullptr, "the MYSQL* is null; connect first");
  }

  /// An error packet carries no status, so the flag outlives a deadlock. Both libraries then report -1
  /// affected rows, and only then is a round trip needed.
  bool in_transaction() {
    // Even a command that fails as out of sync makes MariaDB's library lose the caller's result.
    if (busy()) {
      throw Error{ErrorKind::connection_busy, "the connection has unread results. Read or free them first"};
    }
    // With auto-reconnect on and no transaction flagged, any statement may reconnect. So may a ping, always.
    if (mysql_affected_rows(db_) == ~std::uint64_t{0} && (flagged() || !reconnects())) {
      mysql::run(db_, "DO 0", "use the connection");
    }
    return flagged();
  }

  void insert(std::span<const Message> messages, std::span<const std::string> ids) {
    // Too large a statement makes the server hang up, and the transaction would go with the connection.
    // Asking for the limit costs a round trip, which statements that fit any server's buffer are spared.
    constexpr std::size_t always_fits = 16'000;
    if (packet_bytes_ == 0 && upper_bound_bytes(messages) > always_fits) packet_bytes_ = ask_packet_limit();
    const std::size_t limit = packet_bytes_ == 0 ? mysql::max_statement_bytes : packet_bytes_;
    const auto inserts = mysql::plan_inserts(table_, messages, ids, limit - packet_overhead);
    for (const mysql::Insert& insert : inserts) {
      require_fit(insert.sql.size() + packet_overhead, limit);
      if (insert.bound_payload != nullptr) require_fit(insert.bound_payload->size(), limit);
    }
    for (const mysql::Insert& insert : inserts) {
      if (insert.bound_payload == nullptr) {
        mysql::run(db_, insert.sql, write_task);
      } else {
        run_prepared(insert.sql, *insert.bound_payload, limit / 2);
      }
    }
  }

  void begin() { mysql::run(db_, "START TRANSACTION", "begin a transaction"); }

  void commit() {
    // Spelled out, because `completion_type` can make a bare COMMIT begin anew or hang up.
    if (send("COMMIT AND NO CHAIN NO RELEASE")) return;
    if (mysql::diagnose(mysql_errno(db_)).kind != ErrorKind::connection_lost) throw mysql::last_error(db_, "commit");
    throw mysql::server_error(
        "tell whether COMMIT succeeded", mysql_errno(db_), mysql_error(db_),
        {ErrorKind::commit_outcome_unknown,
         "Do not repeat it blindly: look up a message_id of the transaction on a new connection"});
  }

  void rollback() noexcept {
    if (!flagged() || (!busy() && send("ROLLBACK AND NO CHAIN NO RELEASE"))) return;
    // Left open, it would be committed by the next BEGIN, without its messages. Hanging up rolls it back.
    if (busy()) shutdown(mysql::socket_of(db_), SHUT_RDWR);
  }

 private:
  static constexpr std::string_view write_task = "write to the outbox";
  static constexpr std::size_t packet_overhead = 64;

  struct CloseStatement {
    void operator()(MYSQL_STMT* statement) const { mysql_stmt_close(statement); }
  };

  bool send(std::string_view sql) { return mysql_real_query(db_, sql.data(), sql.size()) == 0; }

  [[nodiscard]] bool busy() const {
    const bool connected = mysql::socket_of(db_) >= 0;
    return connected && (db_->status != MYSQL_STATUS_READY || static_cast<int>(mysql_more_results(db_)) != 0);
  }

  [[nodiscard]] bool flagged() const { return (db_->server_status & SERVER_STATUS_IN_TRANS) != 0; }

  /// From the field, because Oracle's library warns on stderr when asked for the option.
  [[nodiscard]] bool reconnects() const {
#ifdef LIBMARIADB
    return db_->options.reconnect != 0;
#else
    return db_->reconnect;
#endif
  }

  static std::size_t upper_bound_bytes(std::span<const Message> messages) {
    std::size_t bytes = 200;
    for (const Message& message : messages) {
      bytes += 200 + 2 * (message.aggregate_type.size() + message.aggregate_id.size() + message.event_type.size() +
                          message.destination.size() + message.message_id.size() + message.payload.size());
      for (const auto& [name, value] : message.headers) bytes += 32 + 2 * (name.size() + value.size());
    }
    return bytes;
  }

  std::size_t ask_packet_limit() {
    // Binary and with LIMIT, so that no character_set_results or sql_select_limit changes the answer.
    mysql::run(db_, "SELECT CAST(@@max_allowed_packet AS BINARY) LIMIT 1", write_task);
    const mysql::Result result{mysql_store_result(db_)};
    MYSQL_ROW row = result ? mysql_fetch_row(result.get()) : nullptr;
    if (row == nullptr) throw mysql::last_error(db_, write_task);
    return std::strtoull(row[0], nullptr, 10);
  }

  static void require_fit(std::size_t bytes, std::size_t limit) {
    if (bytes <= limit) return;
    throw Error{ErrorKind::invalid_message, "invalid message: it needs " + std::to_string(bytes) +
                                                " bytes, and the server's max_allowed_packet is " +
                                                std::to_string(limit) + "; raise that or send less"};
  }

  /// The payload goes in pieces, so that it may be as large as the packet limit itself.
  void run_prepared(std::string_view sql, std::string_view payload, std::size_t piece_bytes) {
    const std::unique_ptr<MYSQL_STMT, CloseStatement> statement{mysql_stmt_init(db_)};
    if (!statement) throw mysql::last_error(db_, write_task);
    MYSQL_STMT* const handle = statement.get();
    const auto check = [&](auto status) {
      if (!status) return;
      const unsigned code = mysql_stmt_errno(handle);
      // MariaDB's library leaves some errors on the connection only.
      if (code == 0) throw mysql::last_error(db_, write_task);
      throw mysql::server_error(write_task, code, mysql_stmt_error(handle), mysql::diagnose(code));
    };
    MYSQL_BIND parameter{};
    parameter.buffer_type = MYSQL_TYPE_LONG_BLOB;
    check(mysql_stmt_prepare(handle, sql.data(), sql.size()));
    check(mysql_stmt_bind_param(handle, &parameter));
    while (!payload.empty()) {
      const std::string_view piece = payload.substr(0, piece_bytes);
      check(mysql_stmt_send_long_data(handle, 0, piece.data(), piece.size()));
      payload.remove_prefix(piece.size());
    }
    check(mysql_stmt_execute(handle));
  }

  MYSQL* db_;
  TableName table_;
  std::size_t packet_bytes_ = 0;
};

}  // namespace outbox::detail
