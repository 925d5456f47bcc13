#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iterator>
#include <string>

#include "outbox/core/prefetch.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/anchor.hpp"
#include "outbox/sql/chores.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/decode.hpp"
#include "outbox/sql/diagnosis.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"
#include "outbox/sql/receipts.hpp"

namespace outbox::detail {

/// The relay's reads. Each is one statement, and so one snapshot. None locks anything or trusts a replica.
class SqlReader {
 public:
  SqlReader(SqlConnection& db, const Dialect& dialect, const TableName& table)
      : db_{&db},
        sql_{&dialect},
        table_{&table},
        messages_{dialect.quote_name(table.messages())},
        state_{dialect.quote_name(table.state())} {}

  ScanResult scan(const ScanRequest& request) {
    ScanResult result =
        request.rows == ScanRequest::Rows::unshelved_with_content ? scan_content(request) : scan_ids(request);
    if (!std::ranges::is_sorted(result.pending, {}, &RowRef::id)) std::ranges::sort(result.pending, {}, &RowRef::id);
    ensure_ascending(result.content);
    if (result.pending.size() > request.limit) result.pending.resize(request.limit);
    return result;
  }

  FetchResult fetch(FetchRequest request) {
    if (spare_.size() < request.ids.size()) spare_.splice(spare_.end(), request.spare);
    // Joined to the anchor: no row at all means that it is gone, a row of NULLs that nothing is pending.
    const std::string sql = "SELECT " + row_columns("m.headers, m.payload") + " FROM " + messages_ + " a LEFT JOIN " +
                            messages_ + " m" + std::string{sql_->by_primary_key} + " ON m." +
                            sql_->has_status("PENDING") + " AND " + in_ranges("m.id", runs_of(request.ids)) +
                            " WHERE " + is_anchor(request.anchor, *sql_) + " AND " + std::string{sql_->is_read_only} +
                            " = 0";
    auto result = read<FetchResult>(sql, [&](SqlRow row, FetchResult& into) {
      into.anchor_intact = true;
      if (!row[0].empty()) decode(row, into.rows);
      return false;
    });
    // A server that is read-only gives none either, and must cause an error before we send it marks.
    if (!result.anchor_intact) lease_holder();
    ensure_ascending(result.rows);
    return result;
  }

  std::string lease_holder() {
    return read<std::string>(
        "SELECT lease_holder, " + std::string{sql_->is_read_only} + " FROM " + state_ + " WHERE id = 1",
        [](SqlRow row, std::string& into) {
          into = row[0];
          return row[1] == "1";
        });
  }

 private:
  /// Each column costs MySQL a twentieth of a fetch. The next attempt is given as how long ago it was due, since MySQL
  /// works out the present time for each row unless it meets a NULL first.
  [[nodiscard]] std::string row_columns(const std::string& content) const {
    return "m.id, m.message_id, m.aggregate_type, m.aggregate_id, m.event_type, m.destination, " + content +
           ", m.attempts, " + sql_->microseconds_between("m.next_attempt_at", sql_->now) + ", " +
           created_at_of("m", *sql_);
  }

  [[nodiscard]] std::string clock() const { return sql_->microseconds_between(sql_->epoch, sql_->now); }

  [[nodiscard]] std::string pending_rows(const ScanRequest& request, const std::string& shelved) const {
    return " FROM " + sql_->pending_rows(messages_, shelved, request.ranges, request.limit + request.left_out.size());
  }

  ScanResult scan_ids(const ScanRequest& request) {
    std::string sql;
    if (!request.ranges.empty()) {
      sql = "(SELECT NULL, id, size_bytes, NULL" + pending_rows(request, "FALSE") + ") UNION ALL ";
      if (request.rows == ScanRequest::Rows::all)
        sql += "(SELECT 's', id, size_bytes, NULL" + pending_rows(request, "TRUE") + ") UNION ALL ";
    }
    // PostgreSQL takes the types from the first two.
    sql.insert(0, "(SELECT 'n', id, " + created_at_of("m", *sql_) + ", message_id FROM " + messages_ +
                      " m ORDER BY id DESC LIMIT 1) UNION ALL ");
    sql += "(SELECT CASE paused WHEN 0 THEN 'working' ELSE 'paused' END, commands, " + std::string{sql_->is_read_only} +
           ", lease_holder FROM " + state_ + " WHERE id = 1) UNION ALL (SELECT 't', " + clock() + ", 0, NULL FROM " +
           state_ + " WHERE id = 1)";
    if (request.ask_next_due) sql += " UNION ALL (SELECT 'd', " + next_due(*sql_, *table_, ", 0, NULL") + ")";
    if (request.ask_receipts) {
      sql += " UNION ALL (SELECT 'r', id, 0, " + unless_void("row_ids", *sql_, *table_) + " FROM " +
             sql_->quote_name(table_->receipts()) + " r)";
    }
    if (request.anchor) sql += " UNION ALL (SELECT 'a', id, 0, NULL" + from_anchor(*request.anchor) + ")";
    const auto on_row = [&](SqlRow row, ScanResult& into) {
      if (!row[0].empty() && row[0] != "s") return take_fact(row, into);
      const RowRef ref{sql_number(row[1]), sql_number<std::uint32_t>(row[2]), !row[0].empty()};
      if (!request.left_out.contains(ref.id)) into.pending.push_back(ref);
      return false;
    };
    auto result = read<ScanResult>(sql, on_row, request.limit + request.left_out.size());
    result.anchor_intact = result.anchor_intact || !request.anchor;
    return result;
  }

  /// For a row of `scan_ids` that is no pending message. Says whether it shows a server that is read-only.
  static bool take_fact(SqlRow row, ScanResult& into) {
    if (row[0] == "r") into.receipts.push_back(parse_receipt(row[3]));
    if (row[0] == "n") into.newest = Anchor{sql_number(row[1]), std::string{row[3]}, microseconds_in(row[2])};
    if (row[0] == "t") into.now = microseconds_in(row[1]);
    if (row[0] == "d") into.next_due_in = microseconds_in(row[1]);
    if (row[0] == "a") into.anchor_intact = true;
    if (row[0] != "working" && row[0] != "paused") return false;
    into.paused = row[0] == "paused";
    into.commands = sql_number(row[1]);
    into.lease_holder = row[3];
    return row[2] == "1";
  }

  /// The state row has no id, and otherwise borrows the columns of a message.
  ScanResult scan_content(const ScanRequest& request) {
    const Anchor anchor = request.anchor.value_or(Anchor{});
    const std::string if_small = "CASE WHEN size_bytes <= " + std::to_string(ScanRequest::max_content_bytes) + " THEN ";
    const std::string sql = "(SELECT " + std::string{sql_->content_hint} +
                            row_columns(if_small + "headers END, " + if_small + "payload END") + ", m.size_bytes" +
                            pending_rows(request, "FALSE") + ") UNION ALL (SELECT NULL, lease_holder, (SELECT 'a'" +
                            from_anchor(anchor) + "), CONCAT(" + clock() + "), NULL, NULL, NULL, NULL, paused, " +
                            (request.ask_next_due ? "(SELECT " + next_due(*sql_, *table_) + ")" : "NULL") +
                            ", commands, " + std::string{sql_->is_read_only} + " FROM " + state_ + " WHERE id = 1)";
    auto result = read<ScanResult>(sql, [&](SqlRow row, ScanResult& into) {
      if (row[0].empty()) {
        into.lease_holder = row[1];
        into.anchor_intact = !row[2].empty();
        into.now = microseconds_in(row[3]);
        into.paused = row[8] != "0";
        into.next_due_in = any_microseconds_in(row[9]);
        into.commands = sql_number(row[10]);
        return row[11] == "1";
      }
      const RowRef ref{sql_number(row[0]), sql_number<std::uint32_t>(row[11])};
      if (request.left_out.contains(ref.id)) return false;
      into.pending.push_back(ref);
      if (ref.id > (into.newest ? into.newest->id : anchor.id))
        into.newest = Anchor{ref.id, std::string{row[1]}, microseconds_in(row[10])};
      if (ref.bytes <= ScanRequest::max_content_bytes) decode(row, into.content);
      return false;
    });
    if (!result.newest) result.newest = anchor;
    return result;
  }

  [[nodiscard]] std::string from_anchor(const Anchor& anchor) const {
    return " FROM " + messages_ + " a WHERE " + is_anchor(anchor, *sql_);
  }

  /// `on_row` says whether the row shows a server that is read-only. That, or no rows where the primary has some,
  /// may be a proxy's doing, so from then on we pay for keeping reads on the primary.
  template <class Result>
  Result read(const std::string& sql, const std::function<bool(SqlRow, Result&)>& on_row, std::size_t most_rows = 0) {
    constexpr std::size_t too_many_to_hold = 200'000;
    const auto anywhere = most_rows > too_many_to_hold ? &SqlConnection::stream : &SqlConnection::query_anywhere;
    for (bool on_primary = behind_proxy_;; on_primary = true) {
      Result result;
      bool any = false;
      bool read_only = false;
      const auto take = [&](SqlRow row) {
        any = true;
        read_only = on_row(row, result) || read_only;
      };
      on_primary ? db_->query(sql, take) : (db_->*anywhere)(sql, take);
      if (on_primary && read_only) throw diagnoses::read_only.error("use the database", "it is read-only");
      behind_proxy_ = behind_proxy_ || read_only || (on_primary && any);
      if (on_primary || (any && !read_only)) return result;
    }
  }

  static void ensure_ascending(RowList& rows) {
    const auto by_id = [](const Row& a, const Row& b) { return a.delivery.id < b.delivery.id; };
    if (!std::ranges::is_sorted(rows, by_id)) rows.sort(by_id);
  }

  void decode(SqlRow fields, RowList& rows) {
    if (spare_.empty()) spare_.emplace_back();
    rows.splice(rows.end(), spare_, spare_.begin());
    if (spare_.size() >= 2) {
      prefetch_text(spare_.front().delivery);
      prefetch(&*std::next(spare_.begin()), sizeof(Row));
    }
    Row& row = rows.back();
    decode_content(fields, row);
    row.created_at = microseconds_in(fields[10]);
    row.due_in = -any_microseconds_in(fields[9]).value_or(std::chrono::microseconds{0});
  }

  SqlConnection* db_;
  const Dialect* sql_;
  const TableName* table_;
  std::string messages_;
  std::string state_;
  RowList spare_;
  bool behind_proxy_ = false;
};

}  // namespace outbox::detail
