#pragma once
#include <array>
#include <chrono>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/store_backend.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox::detail {

/// What follows SELECT to give the microseconds until the first scheduled message, and then the `others`.
inline std::string next_due(const Dialect& sql, const TableName& table, const std::string& others = "") {
  return sql.microseconds_until("due_at") + others + " FROM " + sql.quote_name(table.scheduled()) +
         std::string{sql.by_time} + " ORDER BY due_at LIMIT 1";
}

/// Retention, and the work on the scheduled messages. Each finds its rows first and then names them by their keys,
/// since a change by range would lock the gaps in which the service inserts.
class Chores {
 public:
  Chores(SqlConnection& db, const Dialect& dialect, const TableName& table)
      : db_{&db},
        sql_{&dialect},
        table_{&table},
        messages_{dialect.quote_name(table.messages())},
        scheduled_{dialect.quote_name(table.scheduled())},
        inbox_{dialect.quote_name(table.inbox())} {}

  [[nodiscard]] Moved move_due() const {
    Moved moved{move_batch(), {}};
    db_->query("SELECT " + next_due(*sql_, *table_), [&](SqlRow row) { moved.next_in = microseconds_in(row[0]); });
    return moved;
  }

  [[nodiscard]] Swept sweep(const Sweep& sweep) const {
    constexpr std::size_t window_rows = 1000;
    constexpr std::size_t max_bytes = std::size_t{8} << 20U;
    const std::string cutoff = sql_->ago(sweep.retention);
    const std::string expired = sql_->has_status("PUBLISHED") + " AND COALESCE(published_at, created_at) <= " + cutoff;
    std::size_t seen = 0;
    std::size_t bytes = 0;
    bool any_old = false;
    RowId last = 0;
    std::string ids;
    db_->query_anywhere("SELECT id, size_bytes, CASE WHEN " + expired + " THEN 'expired' WHEN created_at <= " + cutoff +
                            " THEN 'old' END FROM " + messages_ + std::string{sql_->by_primary_key} + " WHERE " +
                            in_ranges("id", {&sweep.ids, 1}) + " ORDER BY id LIMIT " + std::to_string(window_rows),
                        [&](SqlRow row) {
                          if (bytes > max_bytes) return;
                          ++seen;
                          last = sql_number(row[0]);
                          any_old = any_old || !row[2].empty();
                          if (row[2] != "expired") return;
                          add_to_list(ids, last);
                          bytes += sql_number<std::size_t>(row[1]);
                        });
    Swept swept;
    if (any_old && (seen == window_rows || bytes > max_bytes) && last < sweep.ids.last) swept.resume_at = last + 1;
    if (ids.empty()) return swept;
    swept.deleted = db_->execute(sql_->delete_listed(messages_, sql_->by_primary_key, "id", ids) + " AND " + expired);
    return swept;
  }

  [[nodiscard]] std::size_t purge_inbox(std::chrono::microseconds age) const {
    const std::string expired = "received_at < " + sql_->ago(age);
    std::size_t count = 0;
    std::size_t bytes = 0;
    std::map<std::string, std::string> ids_by_consumer;
    db_->transact(std::array{"SELECT consumer, message_id FROM " + inbox_ + std::string{sql_->by_time} + " WHERE " +
                             expired + " ORDER BY received_at LIMIT " + std::to_string(batch_rows) +
                             (sql_->locks_duplicates ? " FOR UPDATE SKIP LOCKED" : "")},
                  [&](SqlRow row) {
                    if (bytes > max_list_bytes) return;
                    ++count;
                    const std::string id = sql_->quote_text(row[1]);
                    const auto [list, is_new] = ids_by_consumer.try_emplace(sql_->quote_text(row[0]));
                    add_to_list(list->second, id);
                    bytes += id.size() + (is_new ? 300 + list->first.size() : 1);
                  });
    // PostgreSQL would test a list of pairs against all of a consumer's rows.
    std::vector<std::string> statements;
    for (const auto& [consumer, ids] : ids_by_consumer) {
      // Another cleaner may have been ahead, and the message have come again since. CASE keeps the test off its index.
      const std::string rest =
          std::string{" AND consumer = "}.append(consumer).append(" AND CASE WHEN ").append(expired) + " THEN TRUE END";
      if (sql_->locks_duplicates)
        statements.push_back(lock_now(inbox_, std::string{" WHERE message_id IN ("}.append(ids).append(")") + rest));
      statements.push_back(sql_->delete_listed(inbox_, sql_->by_primary_key, "message_id", ids) + rest);
    }
    return count > 0 && unless_locked(statements) ? count : 0;
  }

 private:
  static constexpr std::size_t batch_rows = 500;
  /// On MariaDB, writers wait for the INSERT of a batch.
  static constexpr std::size_t batch_bytes = std::size_t{256} << 10U;
  /// Three such lists fit the least packet limit that we support.
  static constexpr std::size_t max_list_bytes = 18'000;

  /// Never waiting keeps us out of every deadlock.
  [[nodiscard]] std::string lock_now(const std::string& table, const std::string& where) const {
    return "SELECT 1 FROM " + table + std::string{sql_->by_primary_key} + where + " FOR UPDATE NOWAIT";
  }

  [[nodiscard]] bool unless_locked(std::span<const std::string> statements) const {
    try {
      db_->transact(statements, {});
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::lock_timeout) throw;
      return false;
    }
  }

  [[nodiscard]] std::size_t move_batch() const {
    std::size_t count = 0;
    std::size_t bytes = 0;
    std::string names;
    std::string ids;
    // The locks go at once. Asking for them only passes over the rows that are being cancelled.
    db_->transact(std::array{"SELECT message_id, id, size_bytes FROM " + scheduled_ + std::string{sql_->by_time} +
                             " WHERE due_at <= " + std::string{sql_->now} + " ORDER BY due_at, id LIMIT " +
                             std::to_string(batch_rows) + " FOR UPDATE SKIP LOCKED"},
                  [&](SqlRow row) {
                    if (bytes > batch_bytes || names.size() + ids.size() > max_list_bytes) return;
                    ++count;
                    add_to_list(names, sql_->quote_text(row[0]));
                    add_to_list(ids, sql_number(row[1]));
                    bytes += sql_number<std::size_t>(row[2]);
                  });
    if (count == 0) return 0;

    // A message that is cancelled and scheduled anew has another id. So these rows can only vanish, and once they are
    // locked, the INSERT and the DELETE see the same ones. Going by that id, the DELETE does not meet the new row.
    const std::string among_ids = " WHERE id IN (" + ids + ")";
    const std::string named = " AND message_id IN (" + names + ")";
    // MySQL's index on the id ends in the primary key, and the optimiser would try every pair from the two lists.
    const std::string beside_ids = sql_->by_number.empty() ? named : " AND CONCAT(message_id) IN (" + names + ")";
    const std::array statements{lock_now(scheduled_, among_ids + named),
                                "INSERT INTO " + messages_ + "(" + content_columns + ") SELECT " + content_columns +
                                    " FROM " + scheduled_ + std::string{sql_->by_number} + among_ids + beside_ids +
                                    " ORDER BY due_at, id",
                                sql_->delete_listed(scheduled_, sql_->by_number, "id", ids) + beside_ids};
    return unless_locked(statements) ? count : 0;
  }

  SqlConnection* db_;
  const Dialect* sql_;
  const TableName* table_;
  std::string messages_;
  std::string scheduled_;
  std::string inbox_;
};

}  // namespace outbox::detail
