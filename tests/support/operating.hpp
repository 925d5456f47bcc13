#pragma once
#include <outbox/operations.hpp>

#include "support/stores.hpp"

namespace support {

using outbox::MessageStatus;

/// For any store on a database.
class Operating : public OnAnyStore {
 public:
  outbox::Operations operations{store};
  const bool on_mysql = database->url().starts_with("mysql");

  /// Its retries are so far off that only an operator can be the cause of one.
  auto patient_relay(std::chrono::milliseconds lease = 10s) {
    return start(store, recorder, {.retry = {.initial = 1h, .cap = 1h}, .lease = lease, .log = log.logger()});
  }

  [[nodiscard]] long count(const std::string& where) const {
    return std::stol(database->run("SELECT COUNT(*) FROM outbox_messages WHERE " + where).at(0));
  }

  /// Adds rows of one key, with the payloads 1, 2 and so on, that were created and published in 2020.
  void add_old(const std::string& status, int rows) const {
    std::string sql =
        "INSERT INTO outbox_messages (aggregate_type, aggregate_id, status, created_at, published_at, payload) VALUES ";
    const std::string front = "('Old', '" + status + "', '" + status + "', '2020-01-01 12:00:00', " +
                              (status == "PUBLISHED" ? "'2020-01-01 12:00:00'" : "NULL") + ", '";
    for (int row = 1; row <= rows; ++row)
      sql.append(row == 1 ? "" : ",").append(front).append(std::to_string(row)).append("')");
    database->run(sql);
  }
};

}  // namespace support
