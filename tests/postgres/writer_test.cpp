// Guarantees 1 and 5 on a PGconn*.
#include "support/postgres_fixture.hpp"

namespace support {
namespace {

class PgWriter : public OnPostgres {
 public:
  outbox::OutboxWriter<PGconn*> writer{db.get()};
  const Pg other{address.url()};

  void write_one() { writer.write(order(1, "1")); }
  void ignore_error(const char* sql) const { PQclear(PQexec(db.get(), sql)); }
  [[nodiscard]] Texts stored() const {
    return other.run("SELECT encode(payload, 'escape') FROM outbox_messages ORDER BY id");
  }
};

TEST_F(PgWriter, obeys_savepoints_and_refuses_a_transaction_that_has_failed) {
  db.run("BEGIN");
  writer.write(order(1, "kept"));
  db.run("SAVEPOINT s");
  writer.write(order(1, "undone"));
  ignore_error("SELECT 1 / 0");
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "an error ended", [&] { write_one(); }));
  EXPECT_TRUE(fails(ErrorKind::already_in_transaction, "End that one", [&] { outbox::Transaction{db.get()}; }));
  db.run("ROLLBACK TO s");
  writer.write(order(1, "after"));
  db.run("COMMIT");
  EXPECT_EQ(stored(), (Texts{"kept", "after"}));
}

TEST_F(PgWriter, invalid_message_does_not_abort_the_transaction) {
  db.run("BEGIN");
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "NUL", [&] { writer.write(order(std::string("a\0b", 3), "")); }));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "NUL",
                    [&] { writer.write({.aggregate_type = "T", .headers = {{"h", std::string(1, '\0')}}}); }));
  write_one();
  db.run("COMMIT");
  EXPECT_EQ(stored(), Texts{"1"});
}

TEST_F(PgWriter, leaves_unread_results_and_a_pipeline_alone) {
  db.run("BEGIN");
  ASSERT_EQ(PQsendQuery(db.get(), "SELECT 42"), 1);
  EXPECT_TRUE(fails(ErrorKind::connection_busy, "unread", [&] { write_one(); }));
  EXPECT_STREQ(PQgetvalue(outbox::detail::postgres::Result{PQgetResult(db.get())}.get(), 0, 0), "42");
  EXPECT_EQ(PQgetResult(db.get()), nullptr);
  ASSERT_EQ(PQenterPipelineMode(db.get()), 1);
  EXPECT_TRUE(fails(ErrorKind::connection_busy, "pipeline", [&] { write_one(); }));
}

TEST_F(PgWriter, errors_have_their_kinds_and_quote_no_payload) {
  const auto write_fails = [&](const std::string& before, ErrorKind kind, const char* words, const char* table) {
    db.run("BEGIN; " + before);
    const AtExit end{[&] { ignore_error("ROLLBACK"); }};
    return fails(kind, words,
                 [&] { outbox::OutboxWriter{db.get(), {.table = table}}.write(order("s3cret", "s3cret")); });
  };
  EXPECT_TRUE(write_fails("", ErrorKind::schema, "outboxctl migrate", "absent"));
  EXPECT_TRUE(write_fails("CREATE TABLE theirs (id int)", ErrorKind::schema, "not an outbox of ours", "theirs"));
  EXPECT_TRUE(
      write_fails("ALTER TABLE outbox_messages ADD CHECK (FALSE)", ErrorKind::database, "23514", "outbox_messages"));
  EXPECT_TRUE(write_fails("SET TRANSACTION READ ONLY", ErrorKind::read_only, "primary", "outbox_messages"));
  other.run("BEGIN; LOCK outbox_messages");
  EXPECT_TRUE(write_fails("SET LOCAL lock_timeout = 1", ErrorKind::lock_timeout, "roll back", "outbox_messages"));
  other.run("ROLLBACK");
  db.run("BEGIN");
  other.run("SELECT pg_terminate_backend(" + std::to_string(PQbackendPID(db.get())) + ", 30000)");
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(fails(ErrorKind::connection_lost, "new connection", [&] { write_one(); }));
}

TEST_F(PgWriter, text_survives_any_client_encoding) {
  for (const std::string encoding : {"LATIN1", "SJIS", "SQL_ASCII"}) {
    db.run("SET client_encoding = " + encoding);
    db.commit({{.aggregate_type = "T😀", .aggregate_id = "ソ\\", .payload = "p😀", .headers = {{"h😀", "é"}}}});
  }
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(arrive(3));
  for (const Delivery& got : recorder.delivered()) {
    EXPECT_EQ((Texts{got.aggregate_type, got.aggregate_id, got.payload}), (Texts{"T😀", "ソ\\", "p😀"}));
    EXPECT_EQ(got.headers, (outbox::Headers{{"h😀", "é"}}));
  }
}

TEST_F(PgWriter, inbox_at_repeatable_read_asks_for_a_retry_when_a_copy_was_ahead) {
  db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  other.run("BEGIN");
  EXPECT_TRUE(outbox::Inbox{other.get()}.first_time("mailer", "a"));
  other.run("COMMIT");
  EXPECT_TRUE(
      fails(ErrorKind::deadlock, "start it again", [&] { return outbox::Inbox{db.get()}.first_time("mailer", "a"); }));
}

TEST_F(PgWriter, guard_commits_rows_and_messages_together_or_neither) {
  db.run("CREATE TABLE theirs (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
  const auto attempt = [&](const char* sql, bool commit) {
    outbox::Transaction transaction{db.get()};
    transaction.write(order(1, sql));
    transaction.schedule(order(1, sql), 1h);
    ignore_error(sql);
    if (commit) transaction.commit();
  };
  attempt("INSERT INTO theirs VALUES (0)", false);
  attempt("INSERT INTO theirs VALUES (1)", true);
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "were not written", [&] { attempt("SELECT 1 / 0", true); }));
  EXPECT_TRUE(fails(ErrorKind::database, "23505", [&] { attempt("INSERT INTO theirs VALUES (1)", true); }));
  EXPECT_EQ(PQtransactionStatus(db.get()), PQTRANS_IDLE);
  EXPECT_EQ(stored(), Texts{"INSERT INTO theirs VALUES (1)"});
  EXPECT_EQ(other.run("SELECT n FROM theirs, outbox_messages_scheduled"), Texts{"1"});
}

TEST_F(PgWriter, guard_that_cannot_send_its_rollback_leaves_nothing_to_commit) {
  {
    outbox::Transaction transaction{db.get()};
    transaction.write(order(1, "1"));
    transaction.flush();
    ASSERT_EQ(PQsendQuery(db.get(), "SELECT 1"), 1);
  }
  EXPECT_ANY_THROW(db.run("COMMIT"));
  EXPECT_EQ(stored(), Texts{});
}

TEST_F(PgWriter, guard_calls_a_lost_commit_unknown) {
  Proxy proxy{address.port};
  const Pg far{through(proxy)};
  const AtExit rule = proxy.follow([](Proxy::Flow flow, std::string& bytes) {
    return flow == Proxy::Flow::to_client && has(bytes, "COMMIT") ? Proxy::Verdict::cut : Proxy::Verdict::pass;
  });
  outbox::Transaction transaction{far.get()};
  transaction.write(order(1, "1"));
  EXPECT_TRUE(fails(ErrorKind::commit_outcome_unknown, "look up", [&] { transaction.commit(); }));
  EXPECT_EQ(stored(), Texts{"1"});
}

}  // namespace
}  // namespace support
