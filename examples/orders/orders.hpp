#pragma once
// The business side of a shop. Each change to an order commits together with its message, or neither does.
#include <cstdint>
#include <nlohmann/json.hpp>
#include <outbox/mysql_writer.hpp>
#include <stdexcept>
#include <string>

namespace shop {

inline constexpr std::int64_t credit_limit_cents = 100'000;

struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// These statements hold only numbers. Bind any text as a parameter of a prepared statement.
inline void execute(MYSQL* db, const std::string& sql) {
  if (mysql_query(db, sql.c_str()) != 0) throw std::runtime_error{mysql_error(db)};
}

inline void create_tables(MYSQL* db) {
  execute(db,
          "CREATE TABLE IF NOT EXISTS orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, total_cents BIGINT NOT NULL, "
          "shipped BOOL NOT NULL DEFAULT FALSE)");
}

/// With a transaction of your own, use OutboxWriter.
inline std::uint64_t place_order(MYSQL* db, std::int64_t total_cents) {
  execute(db, "BEGIN");
  try {
    execute(db, "INSERT INTO orders (total_cents) VALUES (" + std::to_string(total_cents) + ")");
    const std::uint64_t order_id = mysql_insert_id(db);  // Before `write`, whose own INSERT replaces it.

    outbox::OutboxWriter writer{db};
    writer.write({.aggregate_type = "Order",
                  .aggregate_id = order_id,
                  .event_type = "OrderCreated",
                  .payload = nlohmann::json{{"order_id", order_id}, {"total_cents", total_cents}}});

    if (total_cents > credit_limit_cents) throw Declined{"the total is over the credit limit"};
    execute(db, "COMMIT");
    return order_id;
  } catch (...) {
    mysql_rollback(db);  // Takes the message back too.
    throw;
  }
}

/// Without one, Transaction begins, rolls back on an exception, and wakes the relay after the commit.
void ship_order(MYSQL* db, auto& relay, std::uint64_t order_id) {
  outbox::Transaction transaction{db, relay};
  execute(db, "UPDATE orders SET shipped = TRUE WHERE id = " + std::to_string(order_id));
  transaction.write({.aggregate_type = "Order",
                     .aggregate_id = order_id,  // The same key, so it follows OrderCreated.
                     .event_type = "OrderShipped",
                     .payload = nlohmann::json{{"order_id", order_id}}});
  transaction.commit();
}

}  // namespace shop
