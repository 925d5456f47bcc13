#include <outbox/schedule/gaps.hpp>
#include <outbox/schedule/scanner.hpp>
#include <outbox/sql/receipts.hpp>
#include <random>
#include <set>

#include "support/checks.hpp"

namespace support {
namespace {

using namespace outbox::detail;

TEST(Gaps, are_exactly_the_unseen_ids_while_they_are_few) {
  Gaps gaps;
  gaps.fill(std::vector<RowId>{1, 2, 5, 7});
  gaps.fill(std::vector<RowId>{3, 6});
  EXPECT_EQ(gaps.ranges(), (std::vector<IdRange>{{every_id.first, 0}, {4, 4}, {8, every_id.last}}));
}

TEST(Gaps, never_lose_an_unseen_id_and_stay_few) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random{seed};
    Gaps gaps;
    std::set<RowId> seen;
    for (int round = 0; round < 20; ++round) {
      std::set<RowId> found;
      for (int i = 0; i < 40; ++i) found.insert(static_cast<RowId>(random() % 1000) - 100);
      gaps.fill(std::vector(found.begin(), found.end()));
      seen.merge(found);
      ASSERT_LE(gaps.ranges().size(), ScanRequest::max_ranges);
      for (RowId id = -101; id <= 900; ++id) ASSERT_TRUE(seen.contains(id) || gaps.contains(id)) << "seed " << seed;
    }
  }
}

TEST(Gaps, are_not_merged_across_a_long_run_of_seen_rows) {
  std::vector<RowId> seen;
  for (RowId id = 1; id < 2000; id += id < 1000 ? 1 : 2) seen.push_back(id);
  Gaps gaps;
  gaps.fill(seen);
  EXPECT_FALSE(gaps.contains(500));
}

TEST(ReceiptText, gives_back_exactly_its_ids_or_none) {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    std::set<RowId> ids{every_id.first, every_id.last};
    for (int i = 0; i < round; ++i) ids.insert(static_cast<RowId>(random() % 200) - 100);
    ASSERT_EQ(ids_in(parse_receipt(receipt_text({ids.rbegin(), ids.rend()}))), std::vector(ids.begin(), ids.end()));
  }
  for (const char* text :
       {"1,,2", "2,1", "1..", "5..3", "1..2001", "1-5", "1, 2", "-9223372036854775808..9223372036854775807"})
    EXPECT_TRUE(parse_receipt(text).empty()) << text;
}

TEST(IdSet, agrees_with_a_plain_set) {
  std::mt19937 random{1};
  const auto any_id = [&] { return static_cast<RowId>(random() % 600) - 300; };
  IdSet ids;
  std::set<RowId> model;
  for (int round = 0; round < 5000; ++round) {
    const RowId added = any_id();
    ASSERT_EQ(ids.insert(added), model.insert(added).second);
    const RowId removed = any_id();
    ids.erase(removed);
    model.erase(removed);
    const auto [first, last] = std::minmax({any_id(), any_id()});
    ASSERT_EQ(std::ssize(std::vector(model.lower_bound(first), model.upper_bound(last))),
              ids.within(std::vector<IdRange>{{first, last}}).size());
    if (round % 50 == 0) {
      ids.insert(IdRange{first, last});
      for (RowId id = first; id <= last; ++id) model.insert(id);
    }
    RowId end = last;
    while (model.contains(end) && model.contains(end + 1)) ++end;
    ASSERT_EQ(ids.end_of_run(last), end);
    ASSERT_EQ(ids.contains(first), model.contains(first));
    ASSERT_EQ(ids.size(), model.size());
  }
}

ScanResult found_one() {
  ScanResult result;
  result.newest = Anchor{1, "a"};
  result.pending = {{1, 0}};
  return result;
}

TEST(Pacer, rests_only_while_messages_are_many_and_polls_are_slow) {
  const auto rest_after = [](std::size_t found, Duration took) {
    Pacer pacer;
    Time now;
    for (int poll = 0; poll < 200; ++poll, now += 2ms) pacer.polled(found, now - (poll == 0 ? 300us : took), now);
    return pacer.rest();
  };
  EXPECT_EQ(rest_after(10, 1500us), 15ms);
  EXPECT_EQ(rest_after(10, 400us), 0ms);
  EXPECT_EQ(rest_after(1, 1500us), 0ms);
}

TEST(Scanner, eases_from_no_wait_to_the_poll_interval) {
  Receipts receipts;
  Scanner scanner{25ms, {}, receipts};
  Time now;
  std::vector<long> waits;
  for (int i = 0; i < 8; ++i) {
    scanner.request(0, now);
    scanner.accept({}, now);
    waits.push_back((scanner.due() - now) / 1ms);
    now = scanner.due();
  }
  EXPECT_EQ(waits, (std::vector<long>{0, 1, 2, 4, 8, 16, 25, 25}));
  scanner.request(0, now);
  scanner.accept(found_one(), now);
  EXPECT_EQ(scanner.due(), now);
}

TEST(Scanner, wake_during_a_scan_earns_another) {
  Receipts receipts;
  Scanner scanner{25ms, {}, receipts};
  for (int i = 0; i < 3; ++i) {
    scanner.request(0, {});
    if (i == 2) scanner.timer().wake();
    scanner.accept({}, {});
  }
  EXPECT_LE(scanner.due(), Time{});
}

TEST(Scanner, reads_shelved_rows_until_it_has_reached_the_end_and_gets_past_known_ones) {
  ScanResult page;
  page.newest = Anchor{};
  for (RowId id = 2; page.pending.size() < Sizes{}.poll_rows; id += 2) page.pending.push_back({id, 0});
  Receipts receipts;
  Scanner scanner{25ms, {}, receipts};
  scanner.request(0, {});
  scanner.accept(page, {});

  const ScanRequest second = scanner.request(0, {});
  EXPECT_EQ(second.rows, ScanRequest::Rows::all);
  EXPECT_GT(second.limit, 2 * Sizes{}.poll_rows - ScanRequest::max_ranges);
  EXPECT_EQ(scanner.accept(page, {}).size(), Sizes{}.poll_rows);
  EXPECT_EQ(scanner.request(0, {}).rows, ScanRequest::Rows::unshelved);
}

}  // namespace
}  // namespace support
