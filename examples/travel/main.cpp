// A travel agent with one outbox table and three routes. It books a trip for each price, in cents, that you type:
//
//   export PARTNER_SECRET=whsec_$(openssl rand -base64 24)
//   travel mysql://app:secret@127.0.0.1/travel kafka://127.0.0.1 amqp://127.0.0.1 http://127.0.0.1:8000/hook
//
// Bookings go to the Kafka topic travel.bookings. Payments go to RabbitMQ, where a queue must be bound to
// payments.# on the exchange "outbox". The partner who sold the trip gets a signed webhook. Stop any of the three,
// and the other two go on.
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <map>
#include <optional>
#include <outbox/kafka.hpp>
#include <outbox/mysql.hpp>
#include <outbox/rabbitmq.hpp>
#include <outbox/webhook.hpp>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

/// These statements hold only numbers. Bind any text as a parameter of a prepared statement.
void execute(MYSQL* db, const std::string& sql) {
  if (mysql_query(db, sql.c_str()) != 0) throw std::runtime_error{mysql_error(db)};
}

/// The booking and its three messages commit together, or not at all.
std::uint64_t book(MYSQL* db, outbox::Relay<outbox::Router>& relay, std::int64_t price_cents,
                   const std::string& partner) {
  outbox::Transaction transaction{db, relay};
  execute(db, "INSERT INTO bookings (price_cents) VALUES (" + std::to_string(price_cents) + ")");
  const std::uint64_t id = mysql_insert_id(db);
  const nlohmann::json booking{{"booking_id", id}, {"price_cents", price_cents}};
  transaction.write({{.aggregate_type = "Booking",
                      .aggregate_id = id,
                      .event_type = "BookingMade",
                      .payload = booking,
                      .destination = "travel.bookings"},
                     {.aggregate_type = "Payment",
                      .aggregate_id = id,
                      .event_type = "PaymentDue",
                      .payload = booking,
                      .destination = "payments.due"},
                     // A key of the partner's own, so that no other partner's message ever waits behind it.
                     {.aggregate_type = "Notice",
                      .aggregate_id = partner + "/" + std::to_string(id),
                      .payload = nlohmann::json{{"type", "booking.made"}, {"data", booking}},
                      .destination = "partners." + partner}});
  transaction.commit();
  return id;
}

}  // namespace

int main(int argc, char** argv) try {
  const char* secret = std::getenv("PARTNER_SECRET");  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  if (argc != 5 || secret == nullptr) {
    std::cerr << "usage: PARTNER_SECRET=whsec_... travel MYSQL_URL KAFKA_URL AMQP_URL WEBHOOK_URL\n";
    return 2;
  }

  // A service would look its partners up in a table.
  const std::map<std::string, outbox::Webhook> partners{{"partners.7", {.url = argv[4], .secrets = {secret}}}};
  const auto resolve = [partners](const std::string& destination) {
    return partners.contains(destination) ? std::optional{partners.at(destination)} : std::nullopt;
  };

  const outbox::MySqlStore store{argv[1]};
  store.migrate();
  outbox::Relay relay{store, outbox::Router{}
                                 .add("travel.*", outbox::KafkaPublisher{argv[2]})
                                 .add("payments.*", outbox::RabbitMqPublisher{argv[3]})
                                 .add("partners.*", outbox::WebhookPublisher{resolve})};
  relay.start();

  const outbox::MySqlConnection db = store.connect();
  execute(db.get(),
          "CREATE TABLE IF NOT EXISTS bookings (id BIGINT AUTO_INCREMENT PRIMARY KEY, price_cents BIGINT NOT NULL)");
  std::uint64_t written = 0;
  for (std::int64_t price_cents = 0; std::cin >> price_cents; written += 3) {
    std::cout << "booking " << book(db.get(), relay, price_cents, "7") << " made\n";
  }

  // A service would keep running. Whatever is undelivered when this ends goes out at the next start.
  for (int i = 0; i < 1000 && relay.stats().delivered < written; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  std::cout << relay.stats().delivered << " messages delivered\n";
  if (std::cin.eof()) return 0;
  std::cerr << "travel: a price must be a whole number of cents\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "travel: " << error.what() << "\n";
  return 1;
}
