#pragma once
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "outbox/core/store_backend.hpp"
#include "outbox/core/table_name.hpp"
#include "outbox/sql/chores.hpp"
#include "outbox/sql/connection.hpp"
#include "outbox/sql/dialect.hpp"
#include "outbox/sql/marker.hpp"
#include "outbox/sql/migrate.hpp"
#include "outbox/sql/reader.hpp"

namespace outbox::detail {

/// The relay's statements, for any SQL database. Each commits by itself, so that a relay that
/// freezes or is cut off holds no lock and no snapshot.
class SqlSession final : public StoreSession {
 public:
  SqlSession(std::unique_ptr<SqlConnection> connection, const Dialect& dialect, TableName table)
      : db_{std::move(connection)},
        sql_{dialect},
        table_{std::move(table)},
        state_{dialect.quote_name(table_.state())},
        reader_{*db_, sql_, table_},
        marker_{*db_, sql_, table_},
        chores_{*db_, sql_, table_} {}

  void verify() override { Migrator{*db_, sql_, table_}.verify(); }

  std::string identity() override {
    std::string database;
    db_->query("SELECT " + std::string{sql_.identity}, [&](SqlRow row) { database = row[0]; });
    return database + "/" + table_.messages();
  }

  ScanResult scan(const ScanRequest& request) override { return reader_.scan(request); }
  FetchResult fetch(FetchRequest request) override { return reader_.fetch(std::move(request)); }

  void mark(const Marks& marks) override { marker_.mark(marks); }
  std::optional<Receipt> settle(RowId delete_below) override { return marker_.settle(delete_below); }
  std::size_t confirm(std::span<const RowName> rows) override { return marker_.confirm(rows); }
  std::vector<std::chrono::microseconds> ages(std::span<const RowName> rows) override { return marker_.ages(rows); }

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
    std::string holder = reader_.lease_holder();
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
  [[nodiscard]] std::string reporting(const std::string& report) const {
    return "report = " + sql_.quote_text(report) + ", reported_at = " + std::string{sql_.now};
  }
  [[nodiscard]] std::string lease_is_free() const {
    return "lease_expires_at IS NULL OR lease_expires_at <= " + std::string{sql_.now};
  }

  bool set_lease(const std::string& holder, std::chrono::microseconds duration, const std::string& and_set,
                 const std::string& or_when) {
    const std::string is_holder = "lease_holder = " + sql_.quote_text(holder);
    return db_->execute("UPDATE " + state_ + " SET " + is_holder +
                        ", lease_expires_at = " + sql_.now_plus_microseconds(std::to_string(duration.count())) +
                        and_set + " WHERE id = 1 AND (" + is_holder + or_when + ")") == 1;
  }

  std::unique_ptr<SqlConnection> db_;
  Dialect sql_;
  TableName table_;
  std::string state_;
  SqlReader reader_;
  Marker marker_;
  Chores chores_;
};

}  // namespace outbox::detail
