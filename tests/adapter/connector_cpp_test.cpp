#include <cppconn/driver.h>
#include <cppconn/statement.h>

#include <outbox/adapters/connector_cpp.hpp>

#include "support/adapters.hpp"
#include "support/fixture.hpp"

namespace support {
namespace {

class ConnectorCpp : public OnServers {
 public:
  const outbox::detail::Url url{address.url(), ""};
  const std::unique_ptr<sql::Connection> connection{get_driver_instance()->connect(
      "tcp://" + address.host + ":" + std::to_string(address.port) + "/" + name, url.user, url.password.value_or(""))};
  const outbox::ConnectorCppExecutor executor{*connection};
};

TEST_F(ConnectorCpp, commit_delivers) {
  std::unique_ptr<sql::Statement>{connection->createStatement()}->execute("SET NAMES latin1");
  connection->setAutoCommit(false);
  const std::string id = use_everything(executor);
  connection->commit();
  expect_everything(*this, id);
}

TEST_F(ConnectorCpp, rollback_leaves_nothing_and_autocommit_is_refused) {
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "setAutoCommit",
                    [&] { outbox::OutboxWriter{executor}.write(order(1, "")); }));
  connection->setAutoCommit(false);
  use_everything(executor);
  connection->rollback();
  EXPECT_EQ(db.value(rows_in_all_tables), "0");
}

}  // namespace
}  // namespace support
