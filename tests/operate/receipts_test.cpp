// To an operator, a row in a receipt is published.
#include <future>

#include "support/operating.hpp"
#include "support/receipts.hpp"

namespace support {
namespace {

using InReceipts = Operating;

std::vector<std::int64_t> ids_on(const outbox::MessagePage& page) {
  std::vector<std::int64_t> ids;
  ids.reserve(page.messages.size());
  for (const auto& row : page.messages) ids.push_back(row.id);
  return ids;
}

TEST_F(InReceipts, rows_are_neither_counted_nor_listed_nor_skipped_as_pending) {
  add_old("PENDING", 3);
  db->write(numbered(3, 1));
  leave_receipt(store, {1, 2, 3, 5});
  const outbox::OutboxStatus status = operations.status({.stall_after = 1h});
  EXPECT_EQ(status.pending, 2U);
  EXPECT_LT(status.oldest_pending_age.value_or(24h), 1h);
  EXPECT_EQ(ids_on(operations.list({.status = MessageStatus::pending})), (std::vector<std::int64_t>{6, 4}));
  const outbox::MessagePage first = operations.list({.status = MessageStatus::pending}, {.limit = 1});
  EXPECT_EQ(ids_on(operations.list({.status = MessageStatus::pending}, {.limit = 1, .from_id = first.next_id})),
            std::vector<std::int64_t>{4});
  EXPECT_EQ(operations.list({.ids = {5}}).messages.at(0).status, MessageStatus::published);
  EXPECT_EQ(ids_on(operations.list({.status = MessageStatus::published})), (std::vector<std::int64_t>{5, 3, 2, 1}));
  EXPECT_EQ(operations.replay({}, {.dry_run = true}).matched, 4U);
  EXPECT_EQ(database->pending(), 6) << "a dry run changed rows";
  EXPECT_EQ(operations.skip({.status = MessageStatus::pending}).changed, 2U);
  EXPECT_EQ(operations.status().oldest_pending_age, std::nullopt);
}

TEST_F(InReceipts, void_one_hides_nothing) {
  db->write(numbered(2, 1));
  leave_receipt(store, {1, 2});
  database->truncate();
  db->write(numbered(2, 1));
  EXPECT_EQ(operations.status().pending, 2U);
  EXPECT_EQ(operations.list({.status = MessageStatus::pending}).messages.size(), 2U);
}

TEST_F(InReceipts, rows_are_replayed_and_published_when_their_receipt_was_written) {
  db->write(numbered(3, 1));
  leave_receipt(store, {1, 2, 3});
  database->run("UPDATE outbox_messages_receipts SET created_at = '2021-06-01 12:00:00'");
  EXPECT_EQ(operations.replay({.ids = {1, 3}}).changed, 2U);
  EXPECT_EQ(count("published_at = '2021-06-01 12:00:00'"), 1);
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"1", "3"}));
}

TEST_F(InReceipts, one_that_another_settles_first_does_not_undo_a_replay) {
  db->write(numbered(2, 1));
  leave_receipt(store, {1, 2});
  // The end of another's settling and replaying, which the relay's own settling has to wait for.
  db->begin();
  db->run("DELETE FROM outbox_messages_receipts");
  const auto session = store.backend().connect({});
  auto settling = std::async(std::launch::async, [&] {
    try {
      session->settle(0);
    } catch (const outbox::Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::lock_timeout);
    }
  });
  settling.wait_for(300ms);
  db->commit();
  settling.get();
  EXPECT_EQ(database->pending(), 2);
}

}  // namespace
}  // namespace support
