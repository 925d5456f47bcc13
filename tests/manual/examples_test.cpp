// Compiles the C++ of the README and the manual, and runs the test that the manual shows.
#include <gtest/gtest.h>

#include <outbox/conformance.hpp>
#include <outbox/mysql.hpp>
#include <outbox/operations.hpp>
#include <outbox/postgres.hpp>
#include <outbox/webhook.hpp>

namespace manual {

using namespace std::chrono_literals;

/// What the examples take the reader to have.
struct Service {
  using Result = void;

  MYSQL* db;
  outbox::MySqlStore store;
  outbox::OutboxWriter<MYSQL*> writer;
  outbox::Relay<outbox::AnyPublisher> relay;
  outbox::Operations operations;
  outbox::Message message;
  std::vector<outbox::Message> messages;
  std::string message_id;
  std::string secret;
  std::string proxy_url;
  std::vector<std::string> shard_urls;
  std::stop_token stop_token;
  outbox::Timestamp noon;

  outbox::testing::RecordingPublisher publisher;
  void (*send_email)(const outbox::Message&);
  void (*send_somewhere)(std::string_view destination, std::string_view payload);
  std::optional<outbox::Webhook> (*find_customer)(const std::string& destination);
  void (*respond)(std::string_view type, std::string_view body);
  std::string (*read_from_vault)(std::string_view name, const std::stop_token&);
  std::vector<outbox::Message> (*everything_in)(const std::string& destination);
  void (*set_proxy)(outbox::testing::Link);
};

struct OnPostgres : Service {
  PGconn* db;
};

}  // namespace manual

#include "examples.inc"
