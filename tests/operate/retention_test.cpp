#include "support/operating.hpp"

namespace support {
namespace {

class Retention : public Operating {
 public:
  auto relay_keeping(std::chrono::milliseconds retention) {
    auto options = quick();
    options.retention = retention;
    return start(store, recorder, options);
  }
};

TEST_F(Retention, five_relays_delete_only_what_has_expired_and_repeat_nothing) {
  recorder.answer_with([](const Delivery& message) {
    return message.aggregate_type == "Old" ? Outcome::refused("no") : Outcome::delivered();
  });
  add_old("PENDING", 1500);
  add_old("PUBLISHED", 5000);
  add_old("DEAD", 50);
  add_old("PUBLISHED", 5000);
  db->write(numbered(1500, 5, "first"));
  // Created long ago, but published only now.
  database->run("UPDATE outbox_messages SET created_at = '2020-01-01' WHERE aggregate_id = 'first0'");
  const std::array relays{relay_keeping(1h), relay_keeping(1h), relay_keeping(1h), relay_keeping(1h),
                          relay_keeping(1h)};
  std::size_t written = 1500;
  ASSERT_TRUE(eventually([&] {
    db->write({order("meanwhile", std::to_string(++written))});
    std::this_thread::sleep_for(50ms);
    return count("aggregate_id = 'PUBLISHED'") == 0;
  }));
  ASSERT_TRUE(pending_falls_to(1500));
  EXPECT_EQ(count("TRUE"), 1550 + written);
  EXPECT_TRUE(all_in_order(recorder.delivered(), written));
}

TEST_F(Retention, purging_up_to_the_newest_row_makes_no_writer_wait_and_empties_the_table) {
  for (const auto retention : {0ms, 1ms}) {
    const auto relay = relay_keeping(retention);
    const auto lingering = database->connect();
    lingering->begin();
    lingering->writer().write(order("", "1"));
    std::atomic<std::size_t> written = recorder.delivered().size() + 1;
    {
      std::vector<std::jthread> writers;
      writers.reserve(8);
      for (int key = 0; key < 8; ++key) {
        writers.emplace_back([&, key, began = Clock::now()] {
          // At MySQL's default, REPEATABLE READ. A deadlock or a lock timeout would throw, and end the test.
          const auto connection = database->connect();
          for (int number = 1; seconds_since(began) < 2.5; ++number, ++written) {
            connection->write({order(key + 10 * retention.count(), std::to_string(number))});
            std::this_thread::sleep_for(10ms);
          }
        });
      }
    }
    ASSERT_TRUE(eventually([&] { return count("TRUE") == 0; })) << log.text();
    lingering->commit();
    ASSERT_TRUE(arrive(written));
    EXPECT_TRUE(all_in_order(recorder.delivered(), written));
    ASSERT_TRUE(eventually([&] { return count("TRUE") == 0; }));
  }
  EXPECT_FALSE(has(log.text(), "retry"));
}

TEST_F(Retention, sweep_of_a_tiny_table_waits_for_no_open_row_among_its_own) {
  add_old("PUBLISHED", 2);
  db->begin();
  db->writer().write(order(1, "open"));
  add_old("PUBLISHED", 2);
  EXPECT_EQ(store.backend().connect({})->sweep({outbox::detail::every_id, 1h}).deleted, 4U);
  db->commit();
  EXPECT_EQ(count("TRUE"), 1);
}

TEST_F(Retention, round_ends_at_the_first_young_rows_however_many_are_kept) {
  add_old("PUBLISHED", 1000);
  db->write(numbered(5000, 1));
  const auto session = store.backend().connect({});
  const outbox::detail::Swept first = session->sweep({outbox::detail::every_id, 1h});
  EXPECT_EQ(first.deleted, 1000U);
  EXPECT_FALSE(session->sweep({{first.resume_at.value_or(0), 1'000'000}, 1h}).resume_at);
}

}  // namespace
}  // namespace support
