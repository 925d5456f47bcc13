// Rows that are recorded as acknowledged, and are yet to be marked.
#include "support/receipts.hpp"
#include "support/stores.hpp"

namespace support {
namespace {

class Receipts : public OnAnyStore {
 public:
  /// Two of these fill a receipt.
  static std::vector<Message> heavy(int count) {
    std::vector<Message> messages = numbered(count, count);
    for (Message& message : messages) message.payload.resize(std::size_t{4} << 20U, ' ');
    return messages;
  }

  [[nodiscard]] Batched in_batches() const {
    return {[this](std::span<const Delivery> batch) {
      std::vector<Outcome> outcomes(batch.size());
      std::ranges::transform(batch, outcomes.begin(), recorder);
      return outcomes;
    }};
  }

  outbox::RelayOptions for_heavy() {
    outbox::RelayOptions options = quick();
    options.max_batch_bytes = std::size_t{64} << 20U;
    return options;
  }
};

TEST_F(Receipts, next_relay_marks_their_rows_and_sends_only_the_others) {
  db->write(numbered(8, 2));
  leave_receipt(store, {1, 2, 4});
  leave_receipt(store, {3, 6});
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 3));
  Texts sent = payloads(recorder.delivered());
  std::ranges::sort(sent);
  EXPECT_EQ(sent, (Texts{"5", "7", "8"}));
  EXPECT_TRUE(eventually([&] { return relay.stats().in_receipts == 0; }));
  EXPECT_FALSE(store.backend().connect({})->settle(0));
}

TEST_F(Receipts, are_void_once_their_ids_are_given_out_again) {
  db->write(numbered(3, 1));
  leave_receipt(store, {1, 2, 3});
  database->truncate();
  db->write(numbered(4, 1));
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_EQ(payloads(recorder.delivered()), (Texts{"1", "2", "3", "4"}));
}

TEST_F(Receipts, void_one_marks_nothing) {
  db->write(numbered(3, 1));
  leave_receipt(store, {1, 2, 3});
  database->truncate();
  db->write(numbered(3, 1));
  EXPECT_TRUE(store.backend().connect({})->settle(0));
  EXPECT_EQ(database->pending(), 3);
}

TEST_F(Receipts, relay_that_could_mark_no_row_has_repeated_none_after_a_handover) {
  db->write(heavy(4));
  {
    const auto unmarking = intercepting(store, [](std::string_view call, const auto& perform) {
      call == "mark" || call == "settle" ? lose_connection() : perform();
    });
    const auto relay = start(unmarking, in_batches(), for_heavy());
    ASSERT_TRUE(eventually([&] { return relay.stats().in_receipts == 4; }));
    EXPECT_EQ(relay.stats().pending, 0U);
  }
  EXPECT_EQ(database->pending(), 4);
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 4));
}

TEST_F(Receipts, rows_are_marked_where_none_can_be_written) {
  db->write(heavy(2));
  std::atomic<int> tries = 0;
  const auto refusing = intercepting(store, [&](std::string_view call, const auto& perform) {
    if (call != "receipt") return perform();
    ++tries;
    lose_connection();
  });
  const auto relay = start(refusing, in_batches(), for_heavy());
  ASSERT_TRUE(drains());
  EXPECT_EQ(tries, 1);
  EXPECT_TRUE(all_in_order(recorder.delivered(), 2));
}

TEST_F(Receipts, relay_that_stops_marks_their_rows_first) {
  db->write(numbered(3, 1));
  leave_receipt(store, {1, 2});
  outbox::RelayOptions options = quick();
  options.stop_deadline = 60s;
  auto relay = start(store, recorder, options);
  ASSERT_TRUE(arrive(1));
  relay.stop();
  EXPECT_EQ(database->pending(), 0);
}

TEST_F(Receipts, poll_gets_past_the_rows_that_it_is_to_leave_out) {
  using namespace outbox::detail;
  db->write(numbered(9, 1));
  ScanRequest request;
  request.anchor = store.backend().connect({})->scan(request).newest;
  request.ranges = {{1, 6}, {8, every_id.last}};
  request.limit = 2;
  request.left_out.insert(IdRange{1, 5});
  for (const auto rows : {ScanRequest::Rows::all, ScanRequest::Rows::unshelved_with_content}) {
    request.rows = rows;
    std::vector<RowId> found;
    for (const RowRef& ref : store.backend().connect({})->scan(request).pending) found.push_back(ref.id);
    EXPECT_EQ(found, (std::vector<RowId>{6, 8}));
  }
}

using Trickle = OnAnyStore;

TEST_F(Trickle, comes_with_the_poll_and_keeps_its_order_around_a_message_that_is_too_large_for_that) {
  std::atomic<int> fetches = 0;
  const auto counting = losing_replies(store, [&](std::string_view call) { return call == "fetch" && ++fetches < 0; });
  db->write({order(1, "1")});
  const auto relay = start(counting, recorder, quick());
  ASSERT_TRUE(arrive(1));
  db->write({{.aggregate_type = "Order", .aggregate_id = 1, .payload = "2", .headers = {{"a", "b"}}}});
  ASSERT_TRUE(arrive(2));
  EXPECT_EQ(fetches, 1);
  db->write({order(1, "3"), order(1, "4" + std::string(20'000, ' ')), order(1, "5")});
  ASSERT_TRUE(drains());
  const auto arrivals = recorder.delivered();
  ASSERT_TRUE(all_in_order(arrivals, 5));
  EXPECT_EQ(arrivals[1].headers, (outbox::Headers{{"a", "b"}}));
  EXPECT_EQ(arrivals[3].payload.size(), 20'001U);
  EXPECT_TRUE(arrivals[3].headers.empty() && arrivals[4].headers.empty()) << "a row's memory is used again";
}

}  // namespace
}  // namespace support
