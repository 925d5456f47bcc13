#pragma once
#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "outbox/core/error.hpp"
#include "outbox/core/store.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/lists.hpp"

namespace outbox::detail {

/// The work on the scheduled messages and on the inbox. Both find their rows first and then name each by its key,
/// since a change by range would lock the gaps in which the service inserts.
class Chores {
 public:
  Chores(SqlConnection& db, const Dialect& dialect, const TableName& table)
      : db_{&db},
        sql_{&dialect},
        messages_{dialect.quote_name(table.messages())},
        scheduled_{dialect.quote_name(table.scheduled())},
        inbox_{dialect.quote_name(table.inbox())} {}

  /// What follows SELECT to give the microseconds until the first scheduled message, and then the `others`.
  [[nodiscard]] std::string next_due(const std::string& others = "") const {
    return sql_->microseconds_until("due_at") + others + " FROM " + scheduled_ + std::string{sql_->by_time} +
           " ORDER BY due_at LIMIT 1";
  }

  [[nodiscard]] Moved move_due() const {
    Moved moved{move_batch(), {}};
    db_->query("SELECT " + next_due(), [&](SqlRow row) { moved.next_in.emplace(sql_number(row[0])); });
    return moved;
  }

  [[nodiscard]] std::size_t purge_inbox(std::chrono::microseconds age) const {
    const std::string expired = "received_at < " + sql_->now_plus_microseconds(std::to_string(-age.count()));
    std::size_t count = 0;
    std::string keys;
    db_->transact(std::array{"SELECT consumer, message_id FROM " + inbox_ + std::string{sql_->by_time} + " WHERE " +
                             expired + " ORDER BY received_at LIMIT " + std::to_string(batch_rows) +
                             (sql_->locks_duplicates ? " FOR UPDATE SKIP LOCKED" : "")},
                  [&](SqlRow row) {
                    if (keys.size() > max_list_bytes) return;
                    ++count;
                    add_to_list(keys, "(" + sql_->quote_text(row[0]) + "," + sql_->quote_text(row[1]) + ")");
                  });
    if (count == 0) return 0;
    // Another cleaner may have been ahead, and the message have come again since. CASE keeps the test off its index.
    const std::string where =
        " WHERE (consumer, message_id) IN (" + keys + ") AND CASE WHEN " + expired + " THEN TRUE END";
    std::vector statements{sql_->delete_from(inbox_, sql_->by_primary_key) + where};
    if (sql_->locks_duplicates) statements.insert(statements.begin(), lock_now(inbox_, where));
    return unless_locked(statements) ? count : 0;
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
    const std::string where = " WHERE message_id IN (" + names + ") AND id IN (" + ids + ")";
    const std::array statements{lock_now(scheduled_, where),
                                "INSERT INTO " + messages_ + "(" + content_columns + ") SELECT " + content_columns +
                                    " FROM " + scheduled_ + std::string{sql_->by_number} + where +
                                    " ORDER BY due_at, id",
                                sql_->delete_from(scheduled_, sql_->by_number) + where};
    return unless_locked(statements) ? count : 0;
  }

  SqlConnection* db_;
  const Dialect* sql_;
  std::string messages_;
  std::string scheduled_;
  std::string inbox_;
};

}  // namespace outbox::detail
