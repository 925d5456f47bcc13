#include <outbox/adapters/pqxx.hpp>

#include "support/adapters.hpp"
#include "support/postgres_fixture.hpp"

namespace support {
namespace {

class Pqxx : public OnPostgres {
 public:
  pqxx::connection connection{address.url("?client_encoding=LATIN1")};
};

static_assert(!std::constructible_from<outbox::PqxxExecutor, pqxx::nontransaction&>);

TEST_F(Pqxx, commit_delivers) {
  pqxx::work transaction{connection};
  const std::string id = use_everything(outbox::PqxxExecutor{transaction});
  transaction.commit();
  expect_everything(*this, id);
}

TEST_F(Pqxx, rollback_leaves_nothing) {
  pqxx::work transaction{connection};
  use_everything(outbox::PqxxExecutor{transaction});
  transaction.abort();
  EXPECT_EQ(db.value(rows_in_all_tables), "0");
}

TEST_F(Pqxx, runs_an_insert_as_a_value) {
  const outbox::Insert insert{outbox::postgres_syntax, awkward_message()};
  pqxx::params parameters;
  parameters.append_multi(insert.parameters);
  pqxx::work transaction{connection};
  transaction.exec(insert.sql, parameters);
  transaction.commit();
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(1));
  EXPECT_TRUE(is_awkward_message(recorder.delivered().at(0), insert.message_ids.at(0)));
}

}  // namespace
}  // namespace support
