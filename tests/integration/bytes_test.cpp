// Guarantee 5: what arrives is what was written.
#include "support/fixture.hpp"

namespace support {
namespace {

using Bytes = OnServers;
using ExclusiveBytes = OnServers;

TEST_F(Bytes, payloads_of_any_content_and_size_reach_redis_unchanged_and_in_order) {
  const Texts written{"",
                      std::string("\0'\\\"%s\r\n\xFF", 9),
                      R"({"b": 1.0,  "a":1e2, "a":"\u00e9"})",
                      noise(4096),
                      noise(65'537),
                      "between two large ones",
                      noise(outbox::max_payload_bytes)};
  std::vector<Message> messages;
  for (const std::string& payload : written) messages.push_back(order(1, payload));
  commit(messages);
  const auto relay = relay_to_redis();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(payloads(stream()) == written);
}

TEST_F(Bytes, text_stays_text_in_every_sql_mode) {
  const std::string text = R"(x'); DROP TABLE outbox_messages; -- \' \ " ? %s)";
  Texts modes{"", "NO_BACKSLASH_ESCAPES", "ANSI", "TRADITIONAL"};
  if (on_mariadb()) modes.emplace_back("ORACLE,EMPTY_STRING_IS_NULL");
  for (const std::string& mode : modes) {
    db.run("SET sql_mode = '" + mode + "'");
    outbox::Transaction transaction{db.get()};
    transaction.write({{text, text, text, text, {{text, text}, {"empty", ""}}, text, text}, order("", "")});
    transaction.commit();
  }
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_EQ(recorder.delivered().size(), 2 * modes.size());
  for (const Delivery& got : recorder.delivered()) {
    if (got.aggregate_type == "Order") continue;
    EXPECT_EQ(
        (Texts{got.aggregate_type, got.aggregate_id, got.event_type, got.payload, got.destination, got.message_id}),
        Texts(6, text));
    EXPECT_EQ(got.headers, (outbox::Headers{{text, text}, {"empty", ""}}));
  }
}

TEST_F(Bytes, four_byte_characters_survive_any_connection_charset_and_make_one_key) {
  for (const std::string charset : {"latin1", "utf8mb3", "utf8mb4"}) {
    db.run("SET NAMES " + charset);
    commit({{.aggregate_type = "T😀",
             .aggregate_id = "k😀",
             .event_type = charset,
             .payload = "p😀",
             .headers = {{"h😀", "v😀"}}}});
  }
  recorder.answer_next(Outcome::refused("once 😀"));
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  Texts order_tried;
  for (const Delivery& got : recorder.attempts()) {
    order_tried.push_back(got.event_type);
    EXPECT_EQ((Texts{got.aggregate_type, got.aggregate_id, got.payload}), (Texts{"T😀", "k😀", "p😀"}));
    EXPECT_EQ(got.headers, (outbox::Headers{{"h😀", "v😀"}}));
  }
  EXPECT_EQ(order_tried, (Texts{"latin1", "latin1", "utf8mb3", "utf8mb4"}));
  EXPECT_EQ(db.value("SELECT last_error FROM outbox_messages ORDER BY id"), "once 😀");
}

TEST_F(Bytes, headers_at_their_limit_fit_the_table_however_json_inflates_them) {
  Message message = order(1, "1");
  message.headers["h"] = std::string(outbox::max_header_bytes - 1, '\1');
  commit({message});
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(recorder.delivered().at(0).headers == message.headers);
}

TEST_F(ExclusiveBytes, nothing_is_cut_short_outside_strict_mode_with_a_16_mib_packet_limit) {
  const AtExit restore = set_global("max_allowed_packet", "16777216");
  const Sql lax{address.url()};
  lax.run("SET sql_mode = ''");
  lax.run("BEGIN");
  outbox::OutboxWriter writer{lax.get()};
  const Texts written{noise(70'000), noise(4U << 20U), noise(12U << 20U)};
  for (const std::string& payload : written) writer.write(order(1, payload));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "16 MiB", [&] { writer.write(order(1, noise(20U << 20U))); }));
  EXPECT_TRUE(
      fails(ErrorKind::invalid_message, "255 characters", [&] { writer.write(order(std::string(256, 'k'), "")); }));
  lax.run("COMMIT");
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(payloads(recorder.delivered()) == written);
}

TEST_F(ExclusiveBytes, small_packet_limit_splits_a_list_and_refuses_what_cannot_fit_before_sending) {
  const AtExit restore = set_global("max_allowed_packet", "65536");
  const Sql tight{address.url()};
  tight.run("BEGIN");
  outbox::OutboxWriter writer{tight.get()};
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "max_allowed_packet is 65536",
                    [&] { writer.write({order(1, "fine"), order(1, noise(65'537))}); }));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "max_allowed_packet",
                    [&] { writer.write({.aggregate_type = "A", .headers = {{"h", std::string(40'000, 'x')}}}); }));
  writer.write(numbered(3000, 3000));
  writer.write(order("large", "9 " + noise(65'534)));
  tight.run("COMMIT");

  // The relay's own statements must fit too.
  recorder.answer_next(Outcome::refused(std::string(2000, 'e')), 3000);
  const auto relay = relay_to_recorder();
  ASSERT_TRUE(drains());
  EXPECT_TRUE(all_in_order(recorder.delivered(), 3001));
}

}  // namespace
}  // namespace support
