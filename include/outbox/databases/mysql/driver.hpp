#pragma once
#include <sys/socket.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/message.hpp"
#include "outbox/databases/mysql/client.hpp"
#include "outbox/databases/mysql/syntax.hpp"
#include "outbox/write/driver.hpp"

namespace outbox::detail {
namespace mysql {

/// A caller's connection. Values go into the SQL, but for large payloads, where hex costs more than a round trip.
class Borrowed {
 public:
  explicit Borrowed(MYSQL* db) : db_{db} {
    syntax_.append_bytes = [](Statement& statement, std::string_view bytes) {
      if (bytes.size() <= max_literal_bytes) return append_literal(statement.sql, bytes);
      statement.sql += '?';
      statement.parameters.emplace_back(bytes);
    };
    syntax_.append_text = [](Statement& statement, std::string_view text) { statement.sql += quote_text(text); };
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

  bool idle() { return !in_transaction(); }
  void begin() { mysql::run(db_, "START TRANSACTION", "begin a transaction"); }

  void commit() {
    if (send(commit_sql)) return;
    if (diagnose(mysql_errno(db_)).kind != ErrorKind::connection_lost) throw last_error(db_, "commit");
    throw server_error("tell whether COMMIT succeeded", mysql_errno(db_), mysql_error(db_), diagnoses::commit_lost);
  }

  void rollback() noexcept {
    if (!flagged() || (!busy() && send(rollback_sql))) return;
    // Left open, it would be committed by the next BEGIN, without its messages. Hanging up rolls it back.
    if (busy()) shutdown(socket_of(db_), SHUT_RDWR);
  }

 protected:
  /// Too large a statement makes the server hang up, and the transaction would go with the connection.
  /// Asking for the limit costs a round trip, which statements that fit any server's buffer are spared.
  const Syntax& syntax_for(std::span<const Message> messages) {
    constexpr std::size_t always_fits = 16'000;
    if (packet_bytes_ == 0 && upper_bound_bytes(messages) > always_fits) {
      packet_bytes_ = ask_packet_limit();
      syntax_.max_statement_bytes = std::min(syntax_.max_statement_bytes, packet_bytes_ - packet_overhead);
    }
    return syntax_;
  }

  std::uint64_t run(std::span<const Statement> statements, std::string_view task) {
    for (const Statement& statement : statements) {
      require_fit(statement.sql.size() + packet_overhead);
      for (const std::string& parameter : statement.parameters) require_fit(parameter.size());
    }
    std::uint64_t changed = 0;
    for (const Statement& statement : statements) {
      if (statement.parameters.empty()) mysql::run(db_, statement.sql, task);
      changed = statement.parameters.empty() ? mysql_affected_rows(db_) : run_prepared(statement, task);
    }
    return changed;
  }

 private:
  /// In hex, still within the least packet limit that we support.
  static constexpr std::size_t max_literal_bytes = 24'000;
  static constexpr std::size_t packet_overhead = 64;

  bool send(std::string_view sql) { return mysql_real_query(db_, sql.data(), sql.size()) == 0; }

  [[nodiscard]] bool busy() const {
    const bool connected = socket_of(db_) >= 0;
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
      bytes += 400 + 2 * (message.aggregate_type.size() + message.aggregate_id.size() + message.event_type.size() +
                          message.destination.size() + message.message_id.size() + message.payload.size());
      for (const auto& [name, value] : message.headers) bytes += 64 + 2 * (name.size() + value.size());
    }
    return bytes;
  }

  std::size_t ask_packet_limit() {
    // Binary and with LIMIT, so that no character_set_results or sql_select_limit changes the answer.
    constexpr std::string_view task = "ask for the packet limit";
    mysql::run(db_, "SELECT CAST(@@max_allowed_packet AS BINARY) LIMIT 1", task);
    const Result result{mysql_store_result(db_)};
    MYSQL_ROW row = result ? mysql_fetch_row(result.get()) : nullptr;
    if (row == nullptr) throw last_error(db_, task);
    return std::strtoull(row[0], nullptr, 10);
  }

  void require_fit(std::size_t bytes) const {
    if (packet_bytes_ == 0 || bytes <= packet_bytes_) return;
    throw Error{ErrorKind::invalid_message, "invalid message: it needs " + std::to_string(bytes) +
                                                " bytes, and the server's max_allowed_packet is " +
                                                std::to_string(packet_bytes_) + "; raise that or send less"};
  }

  /// A parameter goes in pieces, so that it may be as large as the packet limit itself.
  std::uint64_t run_prepared(const Statement& statement, std::string_view task) {
    const Owned<MYSQL_STMT, mysql_stmt_close> prepared{mysql_stmt_init(db_)};
    if (!prepared) throw last_error(db_, task);
    MYSQL_STMT* const handle = prepared.get();
    const auto check = [&](auto status) {
      if (!status) return;
      const unsigned code = mysql_stmt_errno(handle);
      // MariaDB's library leaves some errors on the connection only.
      if (code == 0) throw last_error(db_, task);
      throw server_error(task, code, mysql_stmt_error(handle), diagnose(code));
    };
    std::vector<MYSQL_BIND> bindings(statement.parameters.size());
    for (MYSQL_BIND& binding : bindings) binding.buffer_type = MYSQL_TYPE_LONG_BLOB;
    check(mysql_stmt_prepare(handle, statement.sql.data(), statement.sql.size()));
    check(mysql_stmt_bind_param(handle, bindings.data()));
    for (unsigned i = 0; i < bindings.size(); ++i) {
      for (std::string_view left = statement.parameters[i]; !left.empty();) {
        const std::string_view piece = left.substr(0, packet_bytes_ / 2);
        check(mysql_stmt_send_long_data(handle, i, piece.data(), piece.size()));
        left.remove_prefix(piece.size());
      }
    }
    check(mysql_stmt_execute(handle));
    return mysql_stmt_affected_rows(handle);
  }

  MYSQL* db_;
  Syntax syntax_ = mysql_syntax;
  std::size_t packet_bytes_ = 0;
};

}  // namespace mysql

template <>
class Driver<MYSQL*> : public SqlDriver<mysql::Borrowed> {
 public:
  using SqlDriver::SqlDriver;
};

}  // namespace outbox::detail
