#include <outbox/operations.hpp>

#include "support/stepped.hpp"

namespace support {
namespace {

TEST(Words, durations_as_people_type_them) {
  using outbox::detail::parse_duration;
  for (const char* text : {"90m", "90 min", " 90 Minutes\n", "1.5h", "1h30m", "1H 30m", "5400s", "5400000ms"})
    EXPECT_EQ(parse_duration(text), 90min) << text;
  for (const char* text : {"7d", "7D", "7 days", "1w"}) EXPECT_EQ(parse_duration(text), 168h) << text;
  EXPECT_EQ(parse_duration("0"), 0ms);
  for (const char* text : {"", "7", "d", "-7d", "3M", "1 month", "1,5h", "1e3s", "inf s", "nan s", "99999d", "7d!"}) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "as in 7d", [&] { parse_duration(text); })) << text;
  }
}

TEST(Words, times_with_or_without_a_zone) {
  const auto iso = [](const char* text) { return outbox::detail::iso_time(outbox::detail::parse_time(text)); };
  for (const char* text :
       {"2027-01-31", "2027-01-31 00:00", "2027-01-31T00:00:00Z", "2027-01-31t00:00z", "2027-01-31 00:00:00 UTC",
        "2027-01-31T01:00:00+01:00", "2027-01-30 18:30 -0530", "2027-01-31 02:00:00+02", " 2027-1-31 "}) {
    EXPECT_EQ(iso(text), "2027-01-31T00:00:00.000Z") << text;
  }
  EXPECT_EQ(iso("2027-01-31T14:05:09.042Z"), "2027-01-31T14:05:09.042Z");
  for (const char* text : {"2h", "2 hours ago"})
    EXPECT_LT(abs(std::chrono::system_clock::now() - 2h - outbox::detail::parse_time(text)), 1min);
  for (const char* text : {"", "01/02/2027", "31-01-27", "2027-02-30", "2027-01-31 25:00", "2027-01-31 14:00 CET",
                           "2027-01-31 2:00 pm", "1700000000"}) {
    EXPECT_TRUE(fails(ErrorKind::invalid_option, "is not a time", [&] { iso(text); })) << text;
  }
}

TEST(Latency, takes_the_databases_clock_from_its_quickest_answer_and_follows_a_jump) {
  outbox::detail::DatabaseClock clock;
  const outbox::detail::Time start{};
  clock.read(100s, start, start + 3s);
  EXPECT_EQ(clock.to_ours(90s), start - 7s);
  clock.read(102s, start + 4s, start + 4s + 1ms);
  clock.read(110s, start + 5s, start + 20s);
  EXPECT_EQ(clock.to_ours(90s), start - 8s + 1ms);
  clock.read(50s, start + 30s, start + 30s + 1ms);
  EXPECT_EQ(clock.to_ours(50s), start + 30s);
}

TEST(Latency, quantiles_are_within_a_tenth) {
  outbox::LatencyHistogram histogram;
  for (int ms = 1; ms <= 1000; ++ms) histogram.add(ms * 1ms);
  EXPECT_NEAR(histogram.quantile(0.5).count(), 0.5, 0.05);
  EXPECT_NEAR(histogram.quantile(0.99).count(), 0.99, 0.099);
  const outbox::LatencyHistogram before = histogram;
  for (const auto odd : {-1h, 0h, 100'000h}) histogram.add(odd);
  EXPECT_EQ(histogram.since(before).counts.front(), 2U);
  EXPECT_EQ(histogram.since(before).counts.back(), 1U);
}

using Keeping = Stepped;

TEST_F(Keeping, published_rows_go_after_seven_days_by_default_and_no_others_ever) {
  recorder.answer_with(refuse_bad);
  commit({order(1, "1"), order(2, "bad"), order(3, "3")});
  outbox::testing::ManualRelay relay{store, recorder, options};
  relay.step();
  clock.advance(168h - 2min);
  relay.step();
  EXPECT_EQ(store.messages().size(), 3U);
  commit({order(4, "4")});
  clock.advance(3min);
  for (int i = 0; i < 2; ++i, clock.advance(1min)) relay.step();
  EXPECT_EQ(payloads(store.messages()), (Texts{"bad", "4"}));
  EXPECT_EQ(delivered(), (Texts{"1", "3", "4"}));
}

TEST_F(Keeping, zero_deletes_with_the_mark_and_for_ever_never) {
  options.retention = 0ms;
  commit(numbered(3, 3));
  outbox::testing::ManualRelay eager{store, recorder, options};
  eager.step();
  EXPECT_EQ(payloads(store.messages()), Texts{"3"}) << "the newest is the anchor, and goes a moment later";
  eager.stop();

  options.retention = outbox::keep_for_ever;
  outbox::testing::ManualRelay hoarder{store, recorder, options};
  for (int i = 0; i < 3; ++i, clock.advance(std::chrono::years{50})) hoarder.step();
  EXPECT_EQ(store.messages().size(), 1U);
  options.retention = -1ms;
  EXPECT_TRUE(
      fails(ErrorKind::invalid_option, "retention", [&] { outbox::testing::ManualRelay{store, recorder, options}; }));
}

}  // namespace
}  // namespace support
