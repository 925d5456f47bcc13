#pragma once
// Two yardsticks in C++, on the relay's own clients and table, from a database to Redis.
#include <array>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "bench/drain.hpp"

namespace bench {

/// Rows with the columns of `select_page`.
class Page {
 public:
  using Fields = std::array<std::string_view, 5>;

  Page(const Sql& db, const std::string& sql) {
    outbox::detail::mysql::run(db.get(), sql, "read");
    mysql_.reset(mysql_store_result(db.get()));
    while (MYSQL_ROW row = mysql_fetch_row(mysql_.get())) {
      const unsigned long* sizes = mysql_fetch_lengths(mysql_.get());
      Fields& fields = rows_.emplace_back();
      for (std::size_t i = 0; i < fields.size(); ++i) fields.at(i) = {row[i], sizes[i]};
    }
  }

  Page(const Pg& db, const std::string& sql)
      : postgres_{PQexecParams(db.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, /*binary*/ 1)} {
    for (int row = 0; row < PQntuples(postgres_.get()); ++row) {
      int column = 0;
      for (std::string_view& field : rows_.emplace_back()) {
        field = {PQgetvalue(postgres_.get(), row, column),
                 static_cast<std::size_t>(PQgetlength(postgres_.get(), row, column))};
        ++column;
      }
    }
  }

  [[nodiscard]] const std::vector<Fields>& rows() const { return rows_; }

 private:
  std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> mysql_{nullptr, mysql_free_result};
  outbox::detail::postgres::Result postgres_;
  std::vector<Fields> rows_;
};

/// By a cursor, which would be unsafe beside writers.
inline std::string select_page(std::string_view after, int size) {
  return std::string{
             "SELECT CONCAT(id), message_id, aggregate_id, event_type, payload FROM outbox_messages WHERE id > "}
             .append(after) +
         " ORDER BY id LIMIT " + std::to_string(size);
}

class Streamer {
 public:
  void append(const Page::Fields& row) {
    redis_.append(std::array<std::string_view, 13>{"XADD", stream, "*", "id", row[1], "key", row[2], "type", row[3],
                                                   "payload", row[4], "headers", "{}"});
  }
  void await_reply() { require(redis_.receive()->type == REDIS_REPLY_STRING, "Redis refused a message"); }

 private:
  outbox::detail::redis::Connection redis_{outbox::detail::redis::parse_settings(redis_server().url(), {}), {}};
};

/// The limit: reads the next 2,000 while it pipelines the last, and records nothing.
inline void read_and_pipeline(const auto& bed) {
  Streamer redis;
  for (Page page{bed.db, select_page("0", 2000)}; !page.rows().empty();) {
    auto sent = std::async(std::launch::async, [&] {
      for (const Page::Fields& row : page.rows()) redis.append(row);
      for (std::size_t i = 0; i < page.rows().size(); ++i) redis.await_reply();
    });
    Page next{bed.db, select_page(page.rows().back()[0], 2000)};
    sent.get();
    page = std::move(next);
  }
}

/// Reads 100 rows, publishes them one at a time, and marks `per_update` at once. It is spared the textbook's row locks.
inline void textbook_poller(const Bed& bed, std::size_t per_update) {
  Streamer redis;
  for (Page page{bed.db, select_page("0", 100)}; !page.rows().empty();
       page = Page{bed.db, select_page(page.rows().back()[0], 100)}) {
    std::string ids;
    std::size_t count = 0;
    for (const Page::Fields& row : page.rows()) {
      redis.append(row);
      redis.await_reply();
      outbox::detail::add_to_list(ids, row[0]);
      ++count;
      if (count % per_update != 0 && count < page.rows().size()) continue;
      bed.db.run("UPDATE outbox_messages SET status = 'PUBLISHED', published_at = UTC_TIMESTAMP(6) WHERE id IN (" +
                 std::exchange(ids, {}) + ")");
    }
  }
}

/// Adds an audited run of `work` on all of `bed` to `drains`.
inline void time_baseline(const auto& bed, Drains& drains, const std::function<void()>& work) {
  const Sink sink = redis_sink();
  const auto began = Clock::now();
  work();
  drains.rate.push_back(static_cast<double>(bed.written()) / seconds_since(began));
  sink.audit(bed.written());
}

}  // namespace bench
