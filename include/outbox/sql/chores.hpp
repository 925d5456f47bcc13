#pragma once
#include <array>
#include <chrono>
#include <cstddef>
#include <string>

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
    db_->query("SELECT consumer, message_id FROM " + inbox_ + std::string{sql_->by_time} + " WHERE " + expired +
                   " ORDER BY received_at LIMIT " + std::to_string(batch_rows),
               [&](SqlRow row) {
                 if (keys.size() > max_list_bytes) return;
                 ++count;
                 add_to_list(keys, "(" + sql_->quote_text(row[0]) + "," + sql_->quote_text(row[1]) + ")");
               });
    if (count == 0) return 0;
    // Another cleaner may have been ahead, and the message have come again since. CASE keeps the test off its index.
    db_->execute(sql_->delete_from(inbox_) + " WHERE (consumer, message_id) IN (" + keys + ") AND CASE WHEN " +
                 expired + " THEN TRUE END");
    return count;
  }

 private:
  static constexpr std::size_t batch_rows = 500;
  static constexpr std::size_t batch_bytes = std::size_t{4} << 20U;
  /// Three such lists fit the least packet limit that we support.
  static constexpr std::size_t max_list_bytes = 18'000;

  [[nodiscard]] std::size_t move_batch() const {
    std::size_t count = 0;
    std::size_t bytes = 0;
    std::string names;
    std::string ids;
    // The locks go at once. Asking for them only passes over the rows that are being cancelled.
    db_->query_anywhere("SELECT message_id, id, size_bytes FROM " + scheduled_ + std::string{sql_->by_time} +
                            " WHERE due_at <= " + std::string{sql_->now} + " ORDER BY due_at, id LIMIT " +
                            std::to_string(batch_rows) + " FOR UPDATE SKIP LOCKED",
                        [&](SqlRow row) {
                          if (bytes > batch_bytes || names.size() + ids.size() > max_list_bytes) return;
                          ++count;
                          add_to_list(names, sql_->quote_text(row[0]));
                          add_to_list(ids, sql_number(row[1]));
                          bytes += sql_number<std::size_t>(row[2]);
                        });
    if (count == 0) return 0;

    // A message that is cancelled and scheduled anew has another id. So these rows can only vanish, and once they are
    // locked, the INSERT and the DELETE see the same ones. NOWAIT keeps us out of every deadlock.
    const std::string where = " WHERE message_id IN (" + names + ") AND id IN (" + ids + ")";
    const std::string rows = " FROM " + scheduled_ + std::string{sql_->by_primary_key} + where;
    try {
      db_->transact(std::array{"SELECT 1" + rows + " FOR UPDATE NOWAIT",
                               "INSERT INTO " + messages_ + "(" + content_columns + ") SELECT " + content_columns +
                                   rows + " ORDER BY due_at, id",
                               sql_->delete_from(scheduled_) + where});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::lock_timeout) throw;
      return 0;
    }
    return count;
  }

  SqlConnection* db_;
  const Dialect* sql_;
  std::string messages_;
  std::string scheduled_;
  std::string inbox_;
};

}  // namespace outbox::detail
