#include <outbox/schedule/ledger.hpp>

#include "support/checks.hpp"

namespace support {
namespace {

TEST(Ledger, what_follows_a_full_mark_starts_its_own_wait) {
  using namespace outbox::detail;
  Ledger ledger{10};
  Time now;
  Row row;
  row.created = now;
  const auto acknowledge = [&](int count) {
    for (; count > 0; --count, ++row.delivery.id) ledger.acknowledge(row, now);
    ledger.mark_by(now + 250ms);
  };
  acknowledge(6);
  now += 200ms;
  acknowledge(6);
  EXPECT_EQ(ledger.due(), at_once);
  const Marks marks = ledger.next(now);
  EXPECT_TRUE(marks.by_receipt);
  ledger.settle(marks);
  EXPECT_EQ(ledger.size(), 2U);
  EXPECT_EQ(ledger.due(), now + 250ms);
}

}  // namespace
}  // namespace support
