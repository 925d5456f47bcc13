#include <outbox/schedule/gaps.hpp>
#include <outbox/schedule/id_set.hpp>
#include <outbox/schedule/scanner.hpp>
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
      ASSERT_LE(gaps.ranges().size(), Gaps::max_ranges);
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
    ASSERT_EQ(std::ssize(std::vector(model.lower_bound(first), model.upper_bound(last))), ids.count_in({first, last}));
    ASSERT_EQ(ids.count_in(every_id), model.size());
    ASSERT_EQ(ids.size(), model.size());
  }
}

TEST(Scanner, eases_from_no_wait_to_the_poll_interval) {
  Scanner scanner{25ms};
  Time now;
  std::vector<long> waits;
  for (int i = 0; i < 8; ++i) {
    scanner.request(now);
    scanner.accept({}, now);
    waits.push_back((scanner.due() - now) / 1ms);
    now = scanner.due();
  }
  EXPECT_EQ(waits, (std::vector<long>{0, 1, 2, 4, 8, 16, 25, 25}));
  scanner.request(now);
  scanner.accept({true, Anchor{1, "a"}, {{1, 0}}, {}, {}}, now);
  EXPECT_EQ(scanner.due(), now);
}

TEST(Scanner, wake_during_a_scan_earns_another) {
  Scanner scanner{25ms};
  for (int i = 0; i < 3; ++i) {
    scanner.request({});
    if (i == 2) scanner.timer().wake();
    scanner.accept({}, {});
  }
  EXPECT_LE(scanner.due(), Time{});
}

TEST(Scanner, reads_shelved_rows_until_it_has_reached_the_end_and_gets_past_known_ones) {
  ScanResult page{true, Anchor{}, {}, {}, {}};
  for (RowId id = 2; page.pending.size() < Scanner::poll_rows; id += 2) page.pending.push_back({id, 0});
  Scanner scanner{25ms};
  scanner.request({});
  scanner.accept(page, {});

  const ScanRequest second = scanner.request({});
  EXPECT_EQ(second.rows, ScanRequest::Rows::all);
  EXPECT_GT(second.limit, 2 * Scanner::poll_rows - Gaps::max_ranges);
  EXPECT_EQ(scanner.accept(page, {}).size(), Scanner::poll_rows);
  EXPECT_EQ(scanner.request({}).rows, ScanRequest::Rows::unshelved);
}

}  // namespace
}  // namespace support
