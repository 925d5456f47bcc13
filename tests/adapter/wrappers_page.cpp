// Compiles the C++ of the manual's page on wrappers.
#include <outbox/adapters/boost_mysql.hpp>
#include <outbox/adapters/pqxx.hpp>

namespace manual {

struct MyConnection {
  long (*run)(const std::string& sql, const std::vector<std::string>& parameters);
};

struct MyAsyncClient {
  boost::asio::awaitable<void> (*run)(const std::string& sql, const std::vector<std::string>& parameters);
};

struct Service {
  using Result = void;
  pqxx::connection connection;
};

struct Coroutine {
  using Result = boost::asio::awaitable<void>;
  boost::mysql::any_connection connection;
  MyAsyncClient my_client;
  std::vector<outbox::Message> messages;
};

}  // namespace manual

#include "examples.inc"
