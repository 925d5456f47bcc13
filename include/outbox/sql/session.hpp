#pragma once
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/store.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/chores.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/decode.hpp"
#include "outbox/sql/diagnosis.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"
#include "outbox/sql/migrate.hpp"

namespace outbox::detail {

/// The relay's statements, for any SQL database. Each commits by itself, so that a relay that
/// freezes or is cut off holds no lock and no snapshot. Reads lock nothing, and marks lock only rows
/// that are committed, which no writer touches again. Only `confirm` may wait for a writer.
class SqlSession final : public StoreSession {
 public:
  SqlSession(std::unique_ptr<SqlConnection> connection, const Dialect& dialect, TableName table)
      : db_{std::move(connection)},
        sql_{dialect},
        table_{std::move(table)},
        messages_{dialect.quote_name(table_.messages())},
        state_{dialect.quote_name(table_.state())},
        chores_{*db_, sql_, table_} {}

  void verify() override { Migrator{*db_, sql_, table_}.verify(); }

  std::string identity() override {
    std::string database;
    db_->query("SELECT " + std::string{sql_.identity}, [&](SqlRow row) { database = row[0]; });
    return database + "/" + table_.messages();
  }

  ScanResult scan(const ScanRequest& request) override {
    const auto pending = [&](const std::string& shelved) {
      return "(SELECT '" + shelved + "', id, size_bytes, NULL FROM " +
             sql_.pending_rows(messages_, shelved, request.ranges, request.limit) + ") UNION ALL ";
    };
    std::string sql = request.ranges.empty() ? "" : pending("FALSE");
    if (!sql.empty() && request.rows == ScanRequest::Rows::all) sql += pending("TRUE");
    sql += "(SELECT 'n', id, 0, message_id FROM " + messages_ + " ORDER BY id DESC LIMIT 1) UNION ALL " +
           "(SELECT CASE paused WHEN 0 THEN 'working' ELSE 'paused' END, commands, " + std::string{sql_.is_read_only} +
           ", lease_holder FROM " + state_ + " WHERE id = 1)";
    if (request.ask_next_due) sql += " UNION ALL (SELECT 'd', " + chores_.next_due(", 0, NULL") + ")";
    if (request.anchor) {
      sql += " UNION ALL (SELECT 'a', id, 0, NULL FROM " + messages_ + " a WHERE " + is_anchor(*request.anchor) + ")";
    }
    auto result = read<ScanResult>(sql, [](SqlRow row, ScanResult& into) {
      if (row[0] == "FALSE" || row[0] == "TRUE") {
        into.pending.push_back({sql_number(row[1]), sql_number<std::uint32_t>(row[2]), row[0] == "TRUE"});
      }
      if (row[0] == "n") into.newest = Anchor{sql_number(row[1]), std::string{row[3]}};
      if (row[0] == "d") into.next_due_in.emplace(sql_number(row[1]));
      if (row[0] == "a") into.anchor_intact = true;
      if (row[0] != "working" && row[0] != "paused") return false;
      into.paused = row[0] == "paused";
      into.commands = sql_number(row[1]);
      into.lease_holder = row[3];
      return row[2] == "1";
    });
    result.anchor_intact = result.anchor_intact || !request.anchor;
    ensure_ascending(result.pending, [](const RowRef& ref) { return ref.id; });
    if (result.pending.size() > request.limit) result.pending.resize(request.limit);
    return result;
  }

  FetchResult fetch(const FetchRequest& request) override {
    // Joined to the anchor: no row at all means that it is gone, a row of NULLs that nothing is pending.
    const std::string sql =
        "SELECT m.id, m.message_id, m.aggregate_type, m.aggregate_id, m.event_type, m.destination, m.headers, "
        "m.payload, m.attempts, m.size_bytes, " +
        sql_.microseconds_until("m.next_attempt_at") + ", " + sql_.microseconds_between("m.created_at", sql_.now) +
        ", " + std::string{sql_.is_read_only} + " FROM " + messages_ + " a LEFT JOIN " + by_id(" m") + " ON m." +
        sql_.has_status("PENDING") + " AND " + in_ranges("m.id", runs_of(request.ids)) + " WHERE " +
        is_anchor(request.anchor);
    auto result = read<FetchResult>(sql, [&](SqlRow row, FetchResult& into) {
      if (!std::exchange(into.anchor_intact, true)) into.rows.reserve(request.ids.size());
      if (!row[0].empty()) decode(row, into.rows.emplace_back());
      return row[12] == "1";
    });
    ensure_ascending(result.rows, [](const Row& row) { return row.delivery.id; });
    return result;
  }

  void mark(const Marks& marks) override {
    const std::string now{sql_.now};
    std::vector<RowId> kept;
    std::vector<RowId> dropped;
    for (const RowId id : marks.published) (id < marks.delete_below ? dropped : kept).push_back(id);
    // The anchor is among the last to change: once it is published, retention may take it.
    if (!dropped.empty()) {
      db_->execute(sql_.delete_listed(messages_, sql_.by_primary_key, "id", list_of(dropped)) + " AND " +
                   sql_.has_status("PENDING") + and_intact(marks.anchor));
    }
    update(publish(), kept, marks.anchor);
    update("next_attempt_at = COALESCE(next_attempt_at, " + now + ")", marks.shelved, marks.anchor);
    for (std::span left{marks.refused}; !left.empty();) left = left.subspan(record_some(left, marks.anchor));
  }

  std::size_t confirm(std::span<const Anchor> rows) override {
    const std::size_t marked = publish_pairs(rows);
    if (marked == rows.size() || sql_.await_writers == nullptr) return marked;
    std::set<RowId> unseen;
    for (const Anchor& row : rows) unseen.insert(row.id);
    db_->query("SELECT id FROM " + by_id() + " WHERE id IN (" + ids_of(rows) + ")",
               [&](SqlRow row) { unseen.erase(sql_number(row[0])); });
    if (!unseen.empty()) sql_.await_writers(*db_, table_.messages());
    return marked + publish_pairs(rows);
  }

  std::vector<std::chrono::microseconds> ages(std::span<const Anchor> rows) override {
    std::vector<std::chrono::microseconds> ages;
    db_->query("SELECT " + sql_.microseconds_between("created_at", sql_.now) + " FROM " + by_id() +
                   pending_among(ids_of(rows)),
               [&](SqlRow row) { ages.emplace_back(sql_number(row[0])); });
    return ages;
  }

  void report(const std::string& text) override {
    db_->execute("UPDATE " + state_ + " SET " + reporting(text) + " WHERE id = 1 AND (" + lease_is_free() + ")");
  }

  Swept sweep(const Sweep& sweep) override { return chores_.sweep(sweep); }
  Moved move_due() override { return chores_.move_due(); }
  std::size_t purge_inbox(std::chrono::milliseconds age) override { return chores_.purge_inbox(age); }

  bool renew_lease(const std::string& holder, std::chrono::milliseconds duration, const std::string& report) override {
    return set_lease(holder, duration, ", " + reporting(report), "");
  }

  std::string claim_lease(const std::string& claimant, std::chrono::milliseconds duration) override {
    if (set_lease(claimant, duration, "", " OR " + lease_is_free())) return claimant;
    auto holder = read<std::string>(
        "SELECT lease_holder, " + std::string{sql_.is_read_only} + " FROM " + state_ + " WHERE id = 1",
        [](SqlRow row, std::string& into) {
          into = row[0];
          return row[1] == "1";
        });
    // Either the lease was released just now, or its row has been deleted and we would stand by for ever.
    if (holder.empty()) verify();
    return holder;
  }

  void release_lease(const std::string& holder) override {
    db_->execute(
        "UPDATE " + state_ +
        " SET lease_holder = NULL, lease_expires_at = NULL WHERE id = 1 AND lease_holder = " + sql_.quote_text(holder));
  }

 private:
  /// `on_row` says whether the row shows a server that is read-only. The first such answer may be a proxy's doing, so
  /// from then on we pay for keeping reads on the primary. No rows at all may be a replica's lag.
  template <class Result>
  Result read(const std::string& sql, const std::function<bool(SqlRow, Result&)>& on_row) {
    for (bool on_primary = behind_proxy_;; on_primary = true) {
      Result result;
      bool any = false;
      bool read_only = false;
      const auto take = [&](SqlRow row) {
        any = true;
        read_only = on_row(row, result) || read_only;
      };
      on_primary ? db_->query(sql, take) : db_->query_anywhere(sql, take);
      if (!read_only && (any || on_primary)) return result;
      if (on_primary) throw diagnoses::read_only.error("use the database", "it is read-only");
      behind_proxy_ = read_only;
    }
  }

  [[nodiscard]] std::string by_id(const std::string& alias = "") const {
    return messages_ + alias + std::string{sql_.by_primary_key};
  }

  std::size_t publish_pairs(std::span<const Anchor> rows) {
    constexpr std::size_t max_statement_bytes = 48'000;
    std::size_t marked = 0;
    for (auto row = rows.begin(); row != rows.end();) {
      std::string ids;
      std::string pairs;
      for (; row != rows.end() && ids.size() + pairs.size() < max_statement_bytes; ++row) {
        add_to_list(ids, row->id);
        add_to_list(pairs, "(" + std::to_string(row->id) + "," + sql_.quote_text(row->message_id) + ")");
      }
      marked += db_->execute(updating(publish())
                                 .append(pending_among(ids))
                                 .append(" AND (id, message_id) IN (")
                                 .append(pairs)
                                 .append(")"));
    }
    return marked;
  }

  static std::string ids_of(std::span<const Anchor> rows) {
    std::string ids;
    for (const Anchor& row : rows) add_to_list(ids, row.id);
    return ids;
  }

  [[nodiscard]] std::string updating(const std::string& assignments) const {
    return "UPDATE " + by_id() + " SET " + assignments;
  }
  [[nodiscard]] std::string pending_among(const std::string& ids) const {
    return " WHERE id IN (" + ids + ") AND " + sql_.has_status("PENDING");
  }
  [[nodiscard]] std::string reporting(const std::string& report) const {
    return "report = " + sql_.quote_text(report) + ", reported_at = " + std::string{sql_.now};
  }
  [[nodiscard]] std::string lease_is_free() const {
    return "lease_expires_at IS NULL OR lease_expires_at <= " + std::string{sql_.now};
  }

  [[nodiscard]] std::string publish() const {
    return "status = 'PUBLISHED', next_attempt_at = NULL, published_at = " + std::string{sql_.now};
  }

  bool set_lease(const std::string& holder, std::chrono::microseconds duration, const std::string& and_set,
                 const std::string& or_when) {
    const std::string is_holder = "lease_holder = " + sql_.quote_text(holder);
    return db_->execute("UPDATE " + state_ + " SET " + is_holder +
                        ", lease_expires_at = " + sql_.now_plus_microseconds(std::to_string(duration.count())) +
                        and_set + " WHERE id = 1 AND (" + is_holder + or_when + ")") == 1;
  }

  /// Records as many as keep the statement small, and says how many that was.
  std::size_t record_some(std::span<const Refusal> refusals, const Anchor& anchor) {
    constexpr std::size_t max_error_bytes = 32'000;
    std::vector<RowId> ids;
    std::string attempts;
    std::string errors;
    std::string waits;
    std::string deaths;
    for (const Refusal& refusal : refusals) {
      if (errors.size() > max_error_bytes) break;
      ids.push_back(refusal.id);
      const std::string when = " WHEN " + std::to_string(refusal.id) + " THEN ";
      attempts += when + std::to_string(refusal.attempts);
      errors += when + sql_.quote_text(refusal.error);
      waits += when + (refusal.retry_in ? std::to_string(refusal.retry_in->count()) : "NULL");
      if (!refusal.retry_in) deaths += when + "'DEAD'";
    }
    update("attempts = CASE id" + attempts + " END, last_error = CASE id" + errors +
               " END, next_attempt_at = " + sql_.now_plus_microseconds("CASE id" + waits + " END") +
               (deaths.empty() ? "" : ", status = CASE id" + deaths + " ELSE 'PENDING' END"),
           ids, anchor);
    return ids.size();
  }

  /// By id list: a range would also mark a late commit that was never sent.
  void update(const std::string& assignments, std::span<const RowId> ids, const Anchor& anchor) {
    if (!ids.empty()) db_->execute(updating(assignments) + pending_among(list_of(ids)) + and_intact(anchor));
  }

  /// MySQL lets a statement read the table that it changes only through a derived table that LIMIT keeps apart.
  [[nodiscard]] std::string and_intact(const Anchor& anchor) const {
    return " AND (SELECT COUNT(*) FROM (SELECT id FROM " + messages_ + " a WHERE " + is_anchor(anchor) +
           " LIMIT 1) found) = 1";
  }

  [[nodiscard]] std::string is_anchor(const Anchor& anchor) const {
    return "a.id = " + std::to_string(anchor.id) + " AND a.message_id = " + sql_.quote_text(anchor.message_id);
  }

  template <class T, class Id>
  static void ensure_ascending(std::vector<T>& items, Id id) {
    if (!std::ranges::is_sorted(items, {}, id)) std::ranges::sort(items, {}, id);
  }

  static void decode(SqlRow fields, Row& row) {
    decode_content(fields, row);
    row.age = std::chrono::microseconds{sql_number(fields[11])};
    if (!fields[10].empty()) row.due_in = std::chrono::microseconds{sql_number(fields[10])};
  }

  std::unique_ptr<SqlConnection> db_;
  Dialect sql_;
  TableName table_;
  std::string messages_;
  std::string state_;
  Chores chores_;
  bool behind_proxy_ = false;
};

}  // namespace outbox::detail
