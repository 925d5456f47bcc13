// Guarantee 1: a message exists exactly when the caller's transaction commits.
#include <future>

#include "support/fixture.hpp"

namespace support {
namespace {

class Writer : public OnServers {
 public:
  outbox::OutboxWriter<MYSQL*> writer{db.get()};
  Sql other{address.url()};

  void write_one() { writer.write(order(1, "1")); }

  /// Makes `db`, whose transaction is open, the victim of a deadlock inside `statement`, which must lock row 2.
  void deadlock(const std::function<void(const std::string&)>& statement) {
    other.run("BEGIN");
    // The server rolls back the smaller transaction.
    for (int i = 0; i < 20; ++i) other.run("INSERT INTO locks VALUES (NULL, 0)");
    other.run("UPDATE locks SET n = n + 1 WHERE id = 2");
    db.run("UPDATE locks SET n = n + 1 WHERE id = 1");
    auto rival = std::async(std::launch::async, [&] { other.run("UPDATE locks SET n = n + 1 WHERE id = 1"); });
    statement("SELECT n FROM locks WHERE id >= 1 AND id <= 2 FOR UPDATE");
    rival.get();
    other.run("ROLLBACK");
  }

  void SetUp() override {
    OnServers::SetUp();
    db.run("CREATE TABLE locks (id INT AUTO_INCREMENT PRIMARY KEY, n INT)");
    db.run("INSERT INTO locks VALUES (1, 0), (2, 0)");
  }

  void ignore_deadlock_in_query(const std::string& sql) const {
    if (mysql_query(db.get(), sql.c_str()) == 0) mysql_free_result(mysql_store_result(db.get()));
    EXPECT_EQ(mysql_errno(db.get()), 1213U);
  }

  void ignore_deadlock_in_prepared_statement(const std::string& sql) const {
    MYSQL_STMT* statement = mysql_stmt_init(db.get());
    ASSERT_EQ(mysql_stmt_prepare(statement, sql.data(), sql.size()), 0);
    if (mysql_stmt_execute(statement) == 0) mysql_stmt_store_result(statement);
    EXPECT_EQ(mysql_stmt_errno(statement), 1213U);
    mysql_stmt_close(statement);
  }
};

TEST_F(Writer, message_shows_on_commit_and_not_after_a_rollback_or_a_savepoint) {
  db.run("BEGIN");
  writer.write(order(1, "rolled back"));
  db.run("ROLLBACK");

  db.run("BEGIN");
  const std::string id = writer.write(order(1, "kept"));
  db.run("SAVEPOINT s");
  writer.write(order(1, "undone"));
  db.run("ROLLBACK TO s");
  EXPECT_EQ(other.count(), 0);
  db.run("COMMIT");
  EXPECT_EQ(other.run("SELECT CONCAT(message_id, ' ', payload) FROM outbox_messages"), Texts{id + " kept"});
}

TEST_F(Writer, refuses_outside_a_transaction_even_with_autocommit_off) {
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN", [&] { write_one(); }));
  db.run("SET autocommit = 0");
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN", [&] { write_one(); }));
  db.run("UPDATE locks SET n = 1");
  write_one();
  db.run("COMMIT");
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN", [&] { write_one(); }));
  EXPECT_EQ(other.count(), 1);
}

TEST_F(Writer, refuses_after_a_deadlock_that_the_caller_ignored) {
  for (const char* autocommit : {"0", "1"}) {
    for (const bool prepared : {false, true}) {
      db.run(std::string{"SET autocommit = "} + autocommit);
      db.run("BEGIN");
      deadlock([&](const std::string& sql) {
        prepared ? ignore_deadlock_in_prepared_statement(sql) : ignore_deadlock_in_query(sql);
      });
      EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "deadlock", [&] { write_one(); })) << autocommit << prepared;
    }
  }
  EXPECT_EQ(other.count(), 0);
  commit(numbered(1, 1));
  EXPECT_EQ(other.count(), 1);
}

TEST_F(Writer, deadlock_inside_the_write_has_its_own_kind) {
  db.run("CREATE TRIGGER t BEFORE INSERT ON outbox_messages FOR EACH ROW UPDATE locks SET n = 9 WHERE id = 2");
  for (const std::size_t bytes : {1U, 100'000U}) {
    db.run("BEGIN");
    deadlock([&](const std::string& /*sql*/) {
      EXPECT_TRUE(
          fails(ErrorKind::deadlock, "start it again", [&] { writer.write(order(1, std::string(bytes, 'x'))); }));
    });
    EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "deadlock", [&] { write_one(); }));
  }
}

TEST_F(Writer, goes_on_after_an_error_that_left_the_transaction_open) {
  db.run("BEGIN");
  EXPECT_NE(mysql_query(db.get(), "INSERT INTO locks VALUES (1, 0)"), 0);
  write_one();
  db.run("COMMIT");
  EXPECT_EQ(other.count(), 1);
}

TEST_F(Writer, leaves_the_callers_unread_results_alone) {
  db.run("BEGIN");
  ASSERT_EQ(mysql_query(db.get(), "SELECT 'mine'"), 0);
  EXPECT_TRUE(fails(ErrorKind::connection_busy, "results", [&] { write_one(); }));
  {
    const outbox::detail::mysql::Result result{mysql_store_result(db.get())};
    EXPECT_STREQ(mysql_fetch_row(result.get())[0], "mine");
  }
  write_one();
  db.run("COMMIT");
  EXPECT_EQ(other.count(), 1);
}

TEST_F(Writer, leaves_a_further_result_set_alone) {
  db.run("BEGIN");
  ASSERT_EQ(mysql_set_server_option(db.get(), MYSQL_OPTION_MULTI_STATEMENTS_ON), 0);
  db.run("SELECT 1; DO 2");
  EXPECT_TRUE(fails(ErrorKind::connection_busy, "results", [&] { write_one(); }));
  EXPECT_EQ(mysql_next_result(db.get()), 0);
  write_one();
  EXPECT_EQ(db.count(), 1);
}

TEST_F(Writer, never_reconnects_even_when_the_client_library_would) {
  const Sql doomed{address.url()};
  const bool on = true;
  mysql_options(doomed.get(), MYSQL_OPT_RECONNECT, &on);
  const auto session = mysql_thread_id(doomed.get());
  doomed.run("BEGIN");
  other.run("KILL " + std::to_string(session));
  ASSERT_TRUE(eventually([&] {
    return other.run("SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = " + std::to_string(session)).empty();
  }));

  outbox::OutboxWriter lost{doomed.get()};
  EXPECT_TRUE(fails(ErrorKind::connection_lost, "new connection", [&] { lost.write(order(1, "1")); }));
  for (int i = 0; i < 3; ++i) EXPECT_THROW(lost.write(order(1, "1")), outbox::Error);
  EXPECT_EQ(mysql_thread_id(doomed.get()), session);
  EXPECT_EQ(other.count(), 0);
}

TEST_F(Writer, missing_or_foreign_table_is_named_and_the_transaction_survives) {
  db.run("BEGIN");
  db.run("UPDATE locks SET n = 5");
  const auto write_to = [&](const char* table) {
    outbox::OutboxWriter{db.get(), {.table = table}}.write(order(1, ""));
  };
  EXPECT_TRUE(fails(ErrorKind::schema, "migrate()", [&] { write_to("absent"); }));
  EXPECT_TRUE(fails(ErrorKind::schema, "not an outbox of ours", [&] { write_to("locks"); }));
  db.run("COMMIT");
  EXPECT_EQ(other.value("SELECT SUM(n) FROM locks"), "10");
}

TEST_F(Writer, forked_children_draw_distinct_ids) {
  commit(numbered(1, 1));
  std::vector<pid_t> children(8);
  for (pid_t& child : children) {
    child = fork();
    if (child != 0) continue;
    try {
      Sql{address.url(plaintext)}.commit(numbered(10'000, 10));
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(db.value("SELECT COUNT(DISTINCT message_id) FROM outbox_messages"), "80001");
}

TEST_F(Writer, guard_commits_rows_and_messages_together_or_neither) {
  for (const bool commits : {false, true}) {
    db.run("SET completion_type = 'CHAIN'");
    outbox::Transaction transaction{db.get()};
    db.run("UPDATE locks SET n = n + 1 WHERE id = 1");
    transaction.write({order(1, "a"), order(1, "b")});
    EXPECT_EQ(db.count(), 0);
    if (commits) transaction.commit();
  }
  EXPECT_EQ(other.run("SELECT payload FROM outbox_messages ORDER BY id"), (Texts{"a", "b"}));
  EXPECT_EQ(other.value("SELECT SUM(n) FROM locks"), "1");
}

TEST_F(Writer, flushed_messages_obey_savepoints_and_keep_their_place) {
  outbox::Transaction transaction{db.get()};
  transaction.write(order(1, "first"));
  transaction.flush();
  db.run("SAVEPOINT s");
  transaction.write(order(1, "undone"));
  transaction.flush();
  db.run("ROLLBACK TO s");
  writer.write(order(1, "second"));
  transaction.write(order(1, "third"));
  transaction.commit();
  EXPECT_EQ(other.run("SELECT payload FROM outbox_messages ORDER BY id"), (Texts{"first", "second", "third"}));
}

TEST_F(Writer, guard_does_not_commit_a_transaction_that_was_open) {
  db.run("BEGIN");
  write_one();
  EXPECT_TRUE(fails(ErrorKind::already_in_transaction, "OutboxWriter", [&] { outbox::Transaction{db.get()}; }));
  EXPECT_EQ(db.count(), 1);
  EXPECT_EQ(other.count(), 0);
}

TEST_F(Writer, guard_rolls_back_when_its_messages_cannot_be_written) {
  outbox::Transaction transaction{db.get(), {.table = "absent"}};
  db.run("UPDATE locks SET n = 5");
  transaction.write(order(1, "1"));
  EXPECT_TRUE(fails(ErrorKind::schema, "absent", [&] { transaction.commit(); }));
  EXPECT_EQ(db.value("SELECT SUM(n) FROM locks"), "0");
}

TEST_F(Writer, guard_rolls_back_when_a_message_cannot_be_scheduled_unless_it_is_invalid) {
  db.run("DROP TABLE outbox_messages_scheduled");
  outbox::Transaction transaction{db.get()};
  transaction.write(order(1, "1"));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "aggregate_type", [&] { transaction.schedule({}, 1s); }));
  transaction.flush();
  EXPECT_TRUE(fails(ErrorKind::schema, "scheduled", [&] { transaction.schedule(order(1, "2"), 1s); }));
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "has ended", [&] { transaction.commit(); }));
  EXPECT_EQ(db.count(), 0);
}

TEST_F(Writer, guard_commits_once_unread_results_are_read) {
  outbox::Transaction transaction{db.get()};
  transaction.write(order(1, "1"));
  ASSERT_EQ(mysql_query(db.get(), "SELECT 1"), 0);
  EXPECT_TRUE(fails(ErrorKind::connection_busy, "results", [&] { transaction.commit(); }));
  mysql_free_result(mysql_store_result(db.get()));
  transaction.commit();
  EXPECT_EQ(other.count(), 1);
}

TEST_F(Writer, guard_that_cannot_send_its_rollback_leaves_nothing_for_the_next_begin_to_commit) {
  const Sql careless{address.url()};
  {
    outbox::Transaction transaction{careless.get()};
    careless.run("UPDATE locks SET n = 5");
    transaction.write(order(1, "1"));
    ASSERT_EQ(mysql_query(careless.get(), "SELECT 1"), 0);
  }
  mysql_free_result(mysql_store_result(careless.get()));
  mysql_query(careless.get(), "BEGIN");
  EXPECT_EQ(other.value("SELECT SUM(n) FROM locks"), "0");
}

TEST_F(Writer, guard_does_not_report_a_commit_after_an_ignored_deadlock) {
  outbox::Transaction transaction{db.get()};
  transaction.write(order(1, "1"));
  deadlock([&](const std::string& sql) { ignore_deadlock_in_query(sql); });
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "deadlock", [&] { transaction.commit(); }));
  EXPECT_EQ(other.count(), 0);
}

TEST_F(Writer, guard_calls_a_lost_commit_unknown_and_the_id_settles_it) {
  Proxy proxy{address.port};
  const AtExit rule = proxy.follow([committing = false](Proxy::Flow flow, std::string& bytes) mutable {
    if (flow == Proxy::Flow::to_server) committing = has(bytes, "COMMIT");
    return committing && flow == Proxy::Flow::to_client ? Proxy::Verdict::cut : Proxy::Verdict::pass;
  });
  const Sql unlucky{address.at(proxy.port()).url(plaintext)};
  outbox::Transaction transaction{unlucky.get()};
  const std::string id = transaction.write(order(1, "1"));
  EXPECT_TRUE(fails(ErrorKind::commit_outcome_unknown, "look up", [&] { transaction.commit(); }));
  EXPECT_EQ(other.count("message_id = '" + id + "'"), 1);
}

}  // namespace
}  // namespace support
