#pragma once
#include <chrono>
#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "outbox/core/store_backend.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/anchor.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"
#include "outbox/sql/receipts.hpp"

namespace outbox::detail {

/// Records what became of rows. It names them in lists, since a range would also cover a late commit that was never
/// sent, and so locks only rows that are committed, which no writer touches again. Only `confirm` may wait for one.
class Marker {
 public:
  Marker(SqlConnection& db, const Dialect& dialect, const TableName& table)
      : db_{&db},
        sql_{&dialect},
        table_{&table},
        messages_{dialect.quote_name(table.messages())},
        by_id_{messages_ + std::string{dialect.by_primary_key}},
        receipts_{dialect.quote_name(table.receipts())} {}

  void mark(const Marks& marks) const {
    if (marks.by_receipt) return write_receipt(marks);
    const std::string now{sql_->now};
    const std::string intact = and_intact(marks.anchor);
    for (const std::string& sql : finishing(marks.published, marks.delete_below, now)) db_->execute(sql + intact);
    if (!marks.shelved.empty()) {
      db_->execute(updating("next_attempt_at = COALESCE(next_attempt_at, " + now + ")", list_of(marks.shelved)) +
                   intact);
    }
    for (std::span left{marks.refused}; !left.empty();) left = left.subspan(record_some(left, intact));
  }

  std::optional<Receipt> settle(RowId delete_below) const {  // NOLINT(modernize-use-nodiscard)
    std::optional<Receipt> receipt;
    std::string this_one;
    std::string written_at;
    Anchor anchor;
    db_->query("SELECT id, " + unless_void("row_ids", *sql_, *table_) + ", last_id, last_message_id, " +
                   sql_->microseconds_between(sql_->epoch, "created_at") + ", last_created_us FROM " + receipts_ +
                   " r ORDER BY id LIMIT 1",
               [&](SqlRow row) {
                 this_one = " FROM " + receipts_ + " WHERE id = " + std::to_string(sql_number(row[0]));
                 receipt = parse_receipt(row[1]);
                 anchor = {sql_number(row[2]), std::string{row[3]}, microseconds_in(row[5])};
                 written_at = sql_->plus_microseconds(sql_->epoch, std::to_string(sql_number(row[4])));
               });
    if (!receipt) return std::nullopt;
    // Another may settle it first, and then replay its rows. Those must stay pending.
    std::vector statements{"SELECT 1" + this_one + " FOR UPDATE"};
    const std::string unsettled = and_intact(anchor) + " AND (SELECT COUNT(*)" + this_one + ") = 1";
    for (const std::string& sql : finishing(ids_in(*receipt), delete_below, written_at))
      statements.push_back(sql + unsettled);
    statements.push_back("DELETE" + this_one);
    db_->transact(statements, {});
    return receipt;
  }

  [[nodiscard]] std::size_t confirm(std::span<const RowName> rows) const {
    const std::size_t marked = publish_pairs(rows);
    if (marked == rows.size() || sql_->await_writers == nullptr) return marked;
    std::set<RowId> unseen;
    for (const RowName& row : rows) unseen.insert(row.id);
    db_->query("SELECT id FROM " + by_id_ + " WHERE id IN (" + ids_of(rows) + ")",
               [&](SqlRow row) { unseen.erase(sql_number(row[0])); });
    if (!unseen.empty()) sql_->await_writers(*db_, table_->messages());
    return marked + publish_pairs(rows);
  }

  [[nodiscard]] std::vector<std::chrono::microseconds> ages(std::span<const RowName> rows) const {
    std::vector<std::chrono::microseconds> ages;
    db_->query("SELECT " + sql_->microseconds_between("created_at", sql_->now) + " FROM " + by_id_ +
                   pending_among(ids_of(rows)),
               [&](SqlRow row) { ages.emplace_back(sql_number(row[0])); });
    return ages;
  }

 private:
  void write_receipt(const Marks& marks) const {
    db_->execute("INSERT INTO " + receipts_ +
                 " (row_ids, row_count, last_id, last_message_id, last_created_us) VALUES ('" +
                 receipt_text(marks.published) + "', " + std::to_string(marks.published.size()) + ", " +
                 std::to_string(marks.anchor.id) + ", " + sql_->quote_text(marks.anchor.message_id) + ", " +
                 std::to_string(marks.anchor.created_at.count()) + ")");
  }

  /// More conditions may follow each. The highest id changes last: once it is published, retention may take it.
  [[nodiscard]] std::vector<std::string> finishing(std::span<const RowId> ids, RowId delete_below,
                                                   const std::string& time) const {
    std::string kept;
    std::string dropped;
    for (const RowId id : ids) add_to_list(id < delete_below ? dropped : kept, id);
    std::vector<std::string> statements;
    if (!dropped.empty()) {
      statements.push_back(sql_->delete_listed(messages_, sql_->by_primary_key, "id", dropped) + " AND " +
                           sql_->has_status("PENDING"));
    }
    if (!kept.empty()) statements.push_back(updating(published_at(time), kept));
    return statements;
  }

  [[nodiscard]] std::size_t publish_pairs(std::span<const RowName> rows) const {
    constexpr std::size_t max_statement_bytes = 48'000;
    std::size_t marked = 0;
    for (auto row = rows.begin(); row != rows.end();) {
      std::string ids;
      std::string pairs;
      for (; row != rows.end() && ids.size() + pairs.size() < max_statement_bytes; ++row) {
        add_to_list(ids, row->id);
        add_to_list(pairs, "(" + std::to_string(row->id) + "," + sql_->quote_text(row->message_id) + ")");
      }
      marked += db_->execute(
          updating(published_at(std::string{sql_->now}), ids).append(" AND (id, message_id) IN (").append(pairs) + ")");
    }
    return marked;
  }

  /// Records as many as keep the statement small, and says how many that was.
  [[nodiscard]] std::size_t record_some(std::span<const Refusal> refusals, const std::string& condition) const {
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
      errors += when + sql_->quote_text(refusal.error);
      waits += when + (refusal.retry_in ? std::to_string(refusal.retry_in->count()) : "NULL");
      if (!refusal.retry_in) deaths += when + "'DEAD'";
    }
    db_->execute(updating("attempts = CASE id" + attempts + " END, last_error = CASE id" + errors +
                              " END, next_attempt_at = " + sql_->now_plus_microseconds("CASE id" + waits + " END") +
                              (deaths.empty() ? "" : ", status = CASE id" + deaths + " ELSE 'PENDING' END"),
                          list_of(ids)) +
                 condition);
    return ids.size();
  }

  static std::string ids_of(std::span<const RowName> rows) {
    std::string ids;
    for (const RowName& row : rows) add_to_list(ids, row.id);
    return ids;
  }

  static std::string published_at(const std::string& time) {
    return "status = 'PUBLISHED', next_attempt_at = NULL, published_at = " + time;
  }

  [[nodiscard]] std::string updating(const std::string& assignments, const std::string& ids) const {
    return "UPDATE " + by_id_ + " SET " + assignments + pending_among(ids);
  }
  [[nodiscard]] std::string pending_among(const std::string& ids) const {
    return " WHERE id IN (" + ids + ") AND " + sql_->has_status("PENDING");
  }

  /// MySQL lets a statement read the table that it changes only through a derived table that LIMIT keeps apart.
  [[nodiscard]] std::string and_intact(const Anchor& anchor) const {
    return " AND (SELECT COUNT(*) FROM (SELECT id FROM " + messages_ + " a WHERE " + is_anchor(anchor, *sql_) +
           " LIMIT 1) found) = 1";
  }

  SqlConnection* db_;
  const Dialect* sql_;
  const TableName* table_;
  std::string messages_;
  std::string by_id_;
  std::string receipts_;
};

}  // namespace outbox::detail
