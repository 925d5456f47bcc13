#include <future>

#include "support/fixture.hpp"

namespace support {
namespace {

using outbox::detail::RowName;
using Confirm = OnServers;

TEST_F(Confirm, compares_message_ids_as_bytes_and_leaves_dead_rows_dead) {
  std::vector<Message> messages = numbered(3000, 5);
  for (Message& message : messages) message.message_id = "É'" + message.payload + std::string(100, 'x');
  const Texts ids = commit(messages);
  db.run("UPDATE outbox_messages SET status = 'DEAD' WHERE id = 4");
  std::vector<RowName> rows;
  for (const std::string& id : ids) rows.push_back({std::ssize(rows) + 1, id});
  rows[0].message_id += ' ';
  rows[1].message_id.back() = 'X';
  rows[2].id = 999'999;
  EXPECT_EQ(store.backend().connect({})->confirm(rows), 2996U);
  EXPECT_EQ(db.run("SELECT id FROM outbox_messages WHERE published_at IS NULL ORDER BY id"),
            (Texts{"1", "2", "3", "4"}));
}

TEST_F(Confirm, waits_for_a_row_that_is_in_the_log_and_not_yet_in_the_table) {
  const auto session = store.backend().connect({});
  EXPECT_TRUE(has(session->identity(), name + "/outbox_messages"));
  db.run("BEGIN");
  std::vector<RowName> rows;
  for (const std::string& id : outbox::OutboxWriter{db.get()}.write(numbered(3, 1)))
    rows.push_back({std::ssize(rows) + 1, id});
  auto waiting = std::async(
      [&] { return fails(ErrorKind::lock_timeout, "", [&] { store.backend().connect({})->confirm(rows); }); });
  // Meanwhile the service writes on.
  db.run("SET innodb_lock_wait_timeout = 1");
  while (waiting.wait_for(50ms) == std::future_status::timeout) outbox::OutboxWriter{db.get()}.write(order(2, "1"));
  EXPECT_TRUE(waiting.get());
  db.run("COMMIT");
  EXPECT_EQ(session->confirm(rows), 3U);
}

}  // namespace
}  // namespace support
