#include <latch>

#include "support/stores.hpp"

namespace support {
namespace {

class Inbox : public OnAnyStore {
 public:
  [[nodiscard]] bool first_time(const std::string& consumer, const std::string& id) const {
    db->begin();
    const bool first = db->first_time(consumer, id);
    db->commit();
    return first;
  }
};

TEST_F(Inbox, says_yes_once_for_each_consumer_and_forgets_what_was_rolled_back) {
  db->begin();
  EXPECT_TRUE(db->first_time("mailer", "a"));
  EXPECT_FALSE(db->first_time("mailer", "a"));
  db->rollback();
  EXPECT_TRUE(first_time("mailer", "a"));
  EXPECT_FALSE(first_time("mailer", "a"));
  EXPECT_TRUE(first_time("ledger", "a"));
}

TEST_F(Inbox, compares_bytes_and_refuses_what_it_could_not_store_whole) {
  std::string longest;
  for (int i = 0; i < 255; ++i) longest += "😀";
  const Texts ids{"a", "a ", "A", "á", "'; --\\", longest};
  for (const bool first : {true, false}) {
    for (const std::string& id : ids) EXPECT_EQ(first_time(id, id), first) << id;
  }
  EXPECT_TRUE(fails(ErrorKind::not_in_transaction, "BEGIN", [&] { db->first_time("mailer", "a"); }));
  db->begin();
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "255", [&] { db->first_time("mailer", longest + "x"); }));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "message_id is empty", [&] { db->first_time("mailer", ""); }));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "consumer is not UTF-8", [&] { db->first_time("\xFF", "a"); }));
  db->commit();
  std::this_thread::sleep_for(10ms);
  EXPECT_EQ(store.purge_inbox(1ms), ids.size());
}

TEST_F(Inbox, eight_copies_in_each_of_two_consumers_commit_one_effect_though_the_first_winner_rolls_back) {
  std::latch together{16};
  std::array<std::atomic<int>, 2> winners{};
  const auto consume = [&](std::size_t consumer) {
    const auto connection = database->connect();
    together.arrive_and_wait();
    for (bool done = false; !done;) {
      try {
        connection->begin();
        const bool first = connection->first_time(std::to_string(consumer), "the id");
        if (first) connection->writer().write(order(consumer, std::to_string(consumer)));
        if (first && ++winners.at(consumer) == 1) {
          std::this_thread::sleep_for(200ms);  // For the others to queue up.
          return connection->rollback();
        }
        connection->commit();
        done = true;
      } catch (const outbox::Error& error) {
        // MySQL makes all but one of those that waited its victims.
        ASSERT_EQ(error.kind(), ErrorKind::deadlock) << error.what();
        connection->rollback();
      }
    }
  };
  {
    std::vector<std::jthread> copies;
    copies.reserve(16);
    for (std::size_t copy = 0; copy < 16; ++copy) copies.emplace_back(consume, copy % 2);
  }
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  Texts effects = payloads(recorder.delivered());
  std::ranges::sort(effects);
  EXPECT_EQ(effects, (Texts{"0", "1"}));
}

TEST_F(Inbox, purge_forgets_only_what_is_older_and_waits_for_no_open_consumer) {
  db->begin();
  for (int i = 0; i < 1200; ++i) EXPECT_TRUE(db->first_time("mailer", std::to_string(i)));
  db->commit();
  EXPECT_EQ(store.purge_inbox(1h), 0U);
  EXPECT_FALSE(first_time("mailer", "7"));

  const auto open = database->connect();
  open->begin();
  EXPECT_TRUE(open->first_time("mailer", "70x"));
  EXPECT_FALSE(open->first_time("mailer", "700"));
  std::this_thread::sleep_for(10ms);
  EXPECT_GE(store.purge_inbox(1ms), 1199U);
  open->commit();
  EXPECT_TRUE(first_time("mailer", "7"));
  EXPECT_FALSE(first_time("mailer", "70x"));
  EXPECT_TRUE(fails(ErrorKind::invalid_option, "retention", [&] { store.purge_inbox(-1h); }));
}

TEST_F(Inbox, cleaner_purges_again_and_again) {
  const outbox::InboxCleaner cleaner{store, {.retention = 100ms, .interval = 20ms, .log = log.logger()}};
  for (int round = 0; round < 3; ++round) EXPECT_TRUE(eventually([&] { return first_time("mailer", "a"); }));
  EXPECT_EQ(log.text(), "");
}

}  // namespace
}  // namespace support
