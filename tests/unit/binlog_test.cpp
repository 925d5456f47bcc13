#include "support/binlog_events.hpp"
#include "support/checks.hpp"

namespace support::binlog {
namespace {

/// A character for each event: whether it woke.
std::string wakes(const Texts& events) {
  BinlogFilter filter{"Shop", outbox::detail::TableName{"outbox"}};
  filter.wakes(format());
  std::string marks;
  for (const std::string& next : events) marks += filter.wakes(next) ? '!' : '.';
  return marks;
}

TEST(BinlogFilter, follows_a_table_id_that_is_given_to_another_table) {
  EXPECT_EQ(wakes({table_map('a', "SHOP", "outbox"), write_rows('a'), commit(), table_map('a', "shop", "outbox_inbox"),
                   write_rows('a'), commit()}),
            "..!...");
}

TEST(BinlogFilter, finds_the_table_in_a_statement_only_as_a_whole_name) {
  for (const char* sql : {"insert into shop.OUTBOX(a) values (1)", "/* x */ REPLACE `outbox` SET a = 1"}) {
    EXPECT_EQ(wakes({query(sql), query("COMMIT")}), ".!") << sql;
  }
  for (const char* sql :
       {"INSERT INTO outbox_inbox VALUES (1)", "INSERT INTO old_outbox VALUES (1)", "UPDATE `outbox` SET a = 1"}) {
    EXPECT_EQ(wakes({query(sql), commit()}), "..") << sql;
  }
}

TEST(BinlogFilter, is_not_woken_by_ddl_or_by_statements_in_another_database) {
  EXPECT_EQ(wakes({query("TRUNCATE outbox"), event(34, ""), commit()}), "...");
  EXPECT_EQ(wakes({query("INSERT outbox SET a = 1", "bank"), commit(), query("INSERT shop.outbox SET a = 1", "bank"),
                   commit()}),
            "...!");
}

TEST(BinlogFilter, wakes_for_an_xa_commit_unless_it_saw_that_the_transaction_is_anothers) {
  EXPECT_EQ(wakes({query("XA END X'01'"), event(38, ""), query("XA COMMIT X'02'"), query("XA COMMIT X'01'")}), "..!.");
}

TEST(PollTimer, follows_a_wake_from_the_log_with_ever_rarer_polls_even_if_the_first_finds_rows) {
  outbox::detail::PollTimer timer{25ms};
  outbox::detail::Time now{};
  const auto waits = [&](int polls) {
    std::vector<long> milliseconds;
    for (int i = 0; i < polls; ++i) {
      timer.polling();
      timer.polled(i == 0, false, now);
      milliseconds.push_back((timer.due() - now) / 1ms);
      now = timer.due();
    }
    return milliseconds;
  };
  timer.follow_log(true);
  waits(20);
  timer.log_changed();
  EXPECT_EQ(timer.due(), outbox::detail::at_once);
  EXPECT_EQ(waits(8), (std::vector<long>{1, 4, 16, 64, 256, 1024, 2000, 2000}));
  timer.follow_log(false);
  EXPECT_EQ(timer.due(), outbox::detail::at_once);
  EXPECT_EQ(waits(8), (std::vector<long>{0, 1, 2, 4, 8, 16, 25, 25}));
}

TEST(PollTimer, polls_no_faster_than_its_interval_while_wakes_find_nothing) {
  outbox::detail::PollTimer timer{25ms};
  timer.follow_log(true);
  const outbox::detail::Time now{};
  const auto wait_after = [&](bool found) {
    timer.polling();
    timer.polled(found, false, now);
    timer.log_changed();
    return std::max(timer.due(), now) - now;
  };
  for (int i = 0; i < 10; ++i) wait_after(false);
  EXPECT_EQ(wait_after(false), 25ms);
  EXPECT_EQ(wait_after(true), 0ms);
}

}  // namespace
}  // namespace support::binlog
