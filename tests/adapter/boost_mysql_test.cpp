#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <outbox/adapters/boost_mysql.hpp>

#include "support/adapters.hpp"
#include "support/fixture.hpp"

namespace support {
namespace {

class BoostMySql : public OnServers {
 public:
  boost::asio::io_context context;
  boost::mysql::any_connection connection{context};

  void SetUp() override {
    OnServers::SetUp();
    const outbox::detail::Url url{address.url(), ""};
    connection.connect({.server_address = boost::mysql::host_and_port{address.host, url.port.value_or(0)},
                        .username = url.user,
                        .password = url.password.value_or(""),
                        .database = name});
    run("SET NAMES latin1");
    run("START TRANSACTION");
  }

  void run(const char* sql) {
    boost::mysql::results results;
    connection.execute(sql, results);
  }

  boost::asio::awaitable<std::string> write(std::string table) {
    const outbox::Insert insert{outbox::mysql_syntax, awkward_message(), {.table = std::move(table)}};
    co_await outbox::async_write(connection, insert);
    co_return insert.message_ids.at(0);
  }

  std::string write_in_coroutine(const std::string& table = outbox::default_table) {
    auto id = boost::asio::co_spawn(context, write(table), boost::asio::use_future);
    context.restart();
    context.run();
    return id.get();
  }
};

TEST_F(BoostMySql, commit_delivers) {
  const std::string id = use_everything(outbox::BoostMySqlExecutor{connection});
  run("COMMIT");
  expect_everything(*this, id);
}

TEST_F(BoostMySql, rollback_leaves_nothing) {
  use_everything(outbox::BoostMySqlExecutor{connection});
  run("ROLLBACK");
  EXPECT_EQ(db.value(rows_in_all_tables), "0");
}

TEST_F(BoostMySql, commit_delivers_what_a_coroutine_wrote) {
  const std::string id = write_in_coroutine();
  run("COMMIT");
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(1));
  EXPECT_TRUE(is_awkward_message(recorder.delivered().at(0), id));
}

TEST_F(BoostMySql, coroutine_may_write_a_temporary) {
  const auto write_temporary = [](boost::mysql::any_connection& to) -> boost::asio::awaitable<void> {
    co_await outbox::async_write(to,
                                 {outbox::mysql_syntax, {.aggregate_type = "Order", .payload = std::string(99, 'x')}});
  };
  boost::asio::co_spawn(context, write_temporary(connection), boost::asio::detached);
  context.run();
  run("COMMIT");
  EXPECT_EQ(db.value("SELECT payload FROM outbox_messages"), std::string(99, 'x'));
}

TEST_F(BoostMySql, rollback_leaves_nothing_that_a_coroutine_wrote_and_its_errors_are_thrown) {
  write_in_coroutine();
  EXPECT_THROW(write_in_coroutine("absent"), boost::mysql::error_with_diagnostics);
  run("ROLLBACK");
  EXPECT_EQ(db.count(), 0);
}

}  // namespace
}  // namespace support
