// The README's example, as a service outside the checkout would write it.
#include <outbox/mysql.hpp>
#include <outbox/redis.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;

  outbox::MySqlStore store{argv[1]};  // NOLINT(misc-const-correctness): as the README has it.
  store.migrate();
  outbox::Relay relay{store, outbox::RedisPublisher{argv[2]}};
  relay.start();

  const outbox::MySqlConnection connection = store.connect();
  MYSQL* db = connection.get();
  const int order_id = 322;
  mysql_query(db, "BEGIN");

  outbox::OutboxWriter writer{db};
  writer.write({.aggregate_type = "Order",
                .aggregate_id = order_id,
                .event_type = "OrderCreated",
                .payload = nlohmann::json{{"total", 42.5}}});
  mysql_commit(db);
  relay.notify();

  for (int i = 0; i < 6000 && relay.stats().delivered == 0; ++i) usleep(10'000);
  return relay.stats().delivered == 1 ? 0 : 1;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 1;
}
