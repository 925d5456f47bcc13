#pragma once
// What every adapter must do, on a real server.
#include <functional>
#include <string>

#include "support/relays.hpp"

namespace support {

inline Message awkward_message() {
  return {.aggregate_type = "T😀",
          .aggregate_id = "'?\\",
          .payload = std::string("\0\\x41'?\xFF", 8) + noise(100'000),
          .headers = {{"h😀", "é"}, {"empty", ""}}};
}

inline testing::AssertionResult is_awkward_message(const Delivery& got, const std::string& id) {
  const Message sent = awkward_message();
  if (got.message_id == id && got.aggregate_type == sent.aggregate_type && got.aggregate_id == sent.aggregate_id &&
      got.payload == sent.payload && got.headers == sent.headers) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "another message arrived: " << got.message_id;
}

/// Writes one message and schedules one, through all that an executor is used for. Returns the former's id.
std::string use_everything(const auto& executor) {
  outbox::OutboxWriter writer{executor};
  outbox::Inbox inbox{executor};
  EXPECT_TRUE(inbox.first_time("consumer", "😀"));
  EXPECT_FALSE(inbox.first_time("consumer", "😀"));
  const std::string cancelled = writer.schedule(order(1, "cancelled"), 0s);
  EXPECT_TRUE(writer.cancel(cancelled));
  EXPECT_FALSE(writer.cancel(cancelled));
  writer.schedule(order("", ""), std::chrono::system_clock::now());
  return writer.write(awkward_message());
}

inline constexpr const char* rows_in_all_tables =
    "SELECT (SELECT COUNT(*) FROM outbox_messages) + (SELECT COUNT(*) FROM outbox_messages_scheduled) + "
    "(SELECT COUNT(*) FROM outbox_messages_inbox)";

/// Checks that just what `use_everything` wrote is delivered.
void expect_everything(auto& test, const std::string& id) {
  EXPECT_EQ(test.db.value(rows_in_all_tables), "3");
  const auto relay = test.relay_to_recorder();
  ASSERT_TRUE(test.arrive(2));
  EXPECT_TRUE(is_awkward_message(test.recorder.delivered().at(0), id));
  EXPECT_EQ(test.recorder.delivered().at(1).payload, "");
}

}  // namespace support
