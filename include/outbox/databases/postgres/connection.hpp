#pragma once
#include <poll.h>

#include <array>
#include <charconv>
#include <chrono>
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
#include "outbox/databases/postgres/client.hpp"
#include "outbox/databases/postgres/connect.hpp"
#include "outbox/sql/connection.hpp"

namespace outbox::detail::postgres {

/// Hands over the rows of a binary result, in which a payload takes half the bytes that it does in text.
inline void for_each_row(const PGresult* result, const std::function<void(SqlRow)>& on_row) {
  constexpr Oid int8 = 20;
  constexpr Oid int4 = 23;
  constexpr Oid jsonb = 3802;
  const int columns = PQnfields(result);
  std::vector<std::string_view> fields(static_cast<std::size_t>(columns));
  std::vector<std::array<char, 20>> digits(fields.size());
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int column = 0; column < columns; ++column) {
      const auto at = static_cast<std::size_t>(column);
      fields[at] = {PQgetvalue(result, row, column), static_cast<std::size_t>(PQgetlength(result, row, column))};
      const Oid type = PQftype(result, column);
      if (type == jsonb && !fields[at].empty()) fields[at].remove_prefix(1);  // A version, before the text.
      if (fields[at].empty() || (type != int8 && type != int4)) continue;
      std::uint64_t bits = 0;
      for (const char byte : fields[at]) bits = bits << 8U | static_cast<unsigned char>(byte);
      const auto number = type == int8 ? static_cast<std::int64_t>(bits) : static_cast<std::int32_t>(bits);
      fields[at] = {digits[at].begin(), std::to_chars(digits[at].begin(), digits[at].end(), number).ptr};
    }
    on_row(fields);
  }
}

/// Each call is one transaction with its own settings, sent whole in a pipeline. So it takes one round trip, a client
/// that freezes leaves nothing open, and a pooler may give each to another of its connections.
class Connection final : public SqlConnection {
 public:
  Connection(const Endpoint& endpoint, const std::stop_token& stop)
      : db_{connect(endpoint, stop)},
        task_{"use " + address_of(db_.get())},
        timeout_{endpoint.timeout},
        socket_{PQsocket(db_.get()), stop} {
    require(PQsetnonblocking(db_.get(), 1) == 0 && PQenterPipelineMode(db_.get()) == 1);
  }

  std::uint64_t execute(std::string_view sql) override { return rows_changed(run({sql}).get()); }

  void query(std::string_view sql, const std::function<void(SqlRow)>& on_row) override {
    for_each_row(run({sql}, no_sorts).get(), on_row);
  }
  void query_anywhere(std::string_view sql, const std::function<void(SqlRow)>& on_row) override { query(sql, on_row); }
  void stream(std::string_view sql, const std::function<void(SqlRow)>& on_row) override {
    for_each_row(run({sql}, no_sorts, on_row).get(), on_row);
  }

  void transact(std::span<const std::string> statements, const std::function<void(SqlRow)>& on_row) override {
    if (on_row) return query(statements.front(), on_row);
    run({statements.begin(), statements.end()});
  }

  [[nodiscard]] PGconn* get() const { return db_.get(); }
  [[nodiscard]] const SocketSwitch& socket() const { return socket_; }
  /// The SQLSTATE of the last call that threw.
  [[nodiscard]] const std::string& last_state() const { return last_state_; }

 private:
  /// With a sort allowed, the planner would read a whole backlog for each batch until the statistics had caught up.
  static constexpr std::string_view no_sorts = ", set_config('enable_sort', 'off', true)";

  /// Returns the last statement's result, less the rows that `on_row` got as they came, which is slower.
  Result run(const std::vector<std::string_view>& statements, std::string_view settings = "",
             const std::function<void(SqlRow)>& on_row = {}) {
    // At SERIALIZABLE, should that be the server's default, our reads could fail the service's transactions.
    send("BEGIN ISOLATION LEVEL READ COMMITTED");
    // The planner's statistics describe a queue that is long gone, so it is left only the indexes.
    send(std::string{"SELECT set_config('lock_timeout', '2s', true), set_config('jit', 'off', true), "
                     "set_config('enable_seqscan', 'off', true)"} += settings);
    for (const std::string_view sql : statements) send(sql);
    send("COMMIT");
    std::vector<Result> results = sync(statements.size() + 3, on_row);
    for (const Result& result : results) {
      if (succeeded(result.get())) continue;
      last_state_ = state_of(result.get());
      const auto error = std::make_exception_ptr(error_of(db_.get(), result.get(), task_));
      send("ROLLBACK");
      sync(1);
      std::rethrow_exception(error);
    }
    return std::move(results[results.size() - 2]);
  }

  void send(std::string_view sql) {
    // Other proxies keep a transaction on the primary, but Pgpool-II needs this.
    const std::string text = std::string{"/*NO LOAD BALANCE*/ "} += sql;
    require(PQsendQueryParams(db_.get(), text.c_str(), 0, nullptr, nullptr, nullptr, nullptr, binary_format) == 1);
  }

  std::vector<Result> sync(std::size_t count, const std::function<void(SqlRow)>& on_row = {}) {
    require(PQpipelineSync(db_.get()) == 1);
    std::vector<Result> results;
    while (results.size() < count) {
      const bool streamed = on_row && results.size() == count - 2;
      const PGresult* result = results.emplace_back(streamed ? stream_result(on_row) : next_result()).get();
      // A server that hangs up says why first.
      if (result == nullptr || diagnose(state_of(result)).kind == ErrorKind::connection_lost) {
        throw error_of(db_.get(), result, task_);
      }
      require(next_result() == nullptr);
    }
    require(PQresultStatus(next_result().get()) == PGRES_PIPELINE_SYNC);
    return results;
  }

  Result stream_result(const std::function<void(SqlRow)>& on_row) {
    PQsetSingleRowMode(db_.get());
    for (;;) {
      Result result = next_result();
      if (PQresultStatus(result.get()) != PGRES_SINGLE_TUPLE) return result;
      for_each_row(result.get(), on_row);
    }
  }

  Result next_result() {
    for (Time heard_at = std::chrono::steady_clock::now(); PQisBusy(db_.get()) != 0;) {
      const int unsent = PQflush(db_.get());
      require(unsent >= 0);
      // Flushing also reads.
      if (PQisBusy(db_.get()) == 0) break;
      // In slices, because libpq can leave the end of a TLS record in OpenSSL, where poll does not see it.
      const Time now = std::chrono::steady_clock::now();
      if (await_socket(db_.get(), unsent == 0 ? POLLIN : POLLIN | POLLOUT, now + std::chrono::milliseconds{20})) {
        heard_at = now;
      } else if (now - heard_at > timeout_) {
        throw diagnoses::connection_lost.error(task_, "no answer within " + in_words(timeout_));
      }
      require(PQconsumeInput(db_.get()) == 1);
    }
    return Result{PQgetResult(db_.get())};
  }

  void require(bool holds) const {
    if (!holds) throw diagnoses::connection_lost.error(task_, answer_of(db_.get(), nullptr));
  }

  Handle db_;
  std::string task_;
  std::chrono::seconds timeout_;
  SocketInterrupter socket_;
  std::string last_state_;
};

}  // namespace outbox::detail::postgres
