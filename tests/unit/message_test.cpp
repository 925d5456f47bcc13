#include <array>
#include <ranges>
#include <regex>
#include <set>

#include "support/checks.hpp"

namespace support {
namespace {

using outbox::AggregateId;
using outbox::Payload;
using outbox::testing::MemoryConnection;
using outbox::testing::MemoryStore;

static_assert(!std::is_convertible_v<char, AggregateId> && !std::is_convertible_v<bool, AggregateId> &&
              !std::is_convertible_v<double, AggregateId> && !std::is_convertible_v<std::nullptr_t, AggregateId>);
static_assert(!std::is_convertible_v<int, Payload> && !std::is_convertible_v<std::vector<int>, Payload>);

TEST(Message, integer_key_becomes_its_digits) {
  Message message{.aggregate_id = 322};
  EXPECT_EQ(message.aggregate_id, "322");
  message.aggregate_id = -7;
  EXPECT_EQ(message.aggregate_id, "-7");
  message.aggregate_id = 0;
  EXPECT_EQ(message.aggregate_id, "0");
  message.aggregate_id = ~std::uint64_t{0};
  EXPECT_EQ(message.aggregate_id, "18446744073709551615");
  message.aggregate_id = std::string_view{"abc"};
  EXPECT_EQ(message.aggregate_id, "abc");
}

TEST(Message, payload_takes_json_text_and_bytes) {
  const nlohmann::json constant{{"a", 1}};
  nlohmann::ordered_json ordered{{"b", 1}, {"a", 2}};  // NOLINT(misc-const-correctness): this picks another overload.
  EXPECT_EQ((Message{.payload = constant}.payload), R"({"a":1})");
  EXPECT_EQ((Message{.payload = ordered}.payload), R"({"b":1,"a":2})");
  EXPECT_EQ((Message{.payload = nlohmann::json("text")}.payload), R"("text")");
  EXPECT_EQ((Message{.payload = "text"}.payload), "text");
  EXPECT_EQ((Message{.payload = std::vector<unsigned char>{0, 255}}.payload), std::string("\0\xFF", 2));
  EXPECT_EQ((Message{.payload = std::array{std::byte{1}, std::byte{0}}}.payload), std::string("\1\0", 2));
  EXPECT_EQ(nlohmann::json::parse(Payload{constant}), constant);
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "UTF-8", [] { Payload{nlohmann::json("\xFF")}; }));
}

class Writing : public testing::Test {
 public:
  MemoryStore store;
  MemoryConnection connection{store};
  outbox::OutboxWriter<MemoryConnection*> writer{&connection};

  void SetUp() override { connection.begin(); }
};

TEST_F(Writing, takes_one_message_a_list_or_any_range) {
  const std::string one = writer.write({.aggregate_type = "A", .payload = "1"});
  const Texts two = writer.write({{.aggregate_type = "A", .payload = "2"}, {.aggregate_type = "A", .payload = "3"}});
  writer.write(std::vector{order(1, "4")});
  writer.write(std::views::iota(5, 7) | std::views::transform([](int n) { return order(1, std::to_string(n)); }));
  EXPECT_EQ(writer.write(std::vector<Message>{}), Texts{});
  EXPECT_EQ(writer.write({.aggregate_type = "A", .payload = "7", .message_id = "mine"}), "mine");
  connection.commit();

  const auto rows = store.messages();
  ASSERT_EQ(payloads(rows), (Texts{"1", "2", "3", "4", "5", "6", "7"}));
  EXPECT_EQ(rows[0].message_id, one);
  EXPECT_EQ((Texts{rows[1].message_id, rows[2].message_id}), two);
}

TEST_F(Writing, ids_are_version_7_uuids_of_the_present) {
  const std::string id = writer.write(order(1, ""));
  EXPECT_TRUE(std::regex_match(id, std::regex{"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"}))
      << id;
  const std::chrono::milliseconds stamp{std::stoll(id.substr(0, 8) + id.substr(9, 4), nullptr, 16)};
  EXPECT_LT(std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - stamp), 1min);
}

TEST_F(Writing, limits_count_characters_and_are_inclusive) {
  std::string key;
  for (int i = 0; i < 255; ++i) key += "😀";
  writer.write({.aggregate_type = "A",
                .aggregate_id = key,
                .payload = std::string(outbox::max_payload_bytes, 'x'),
                .headers = {{"h", std::string(outbox::max_header_bytes - 1, 'x')}}});
  connection.commit();
  EXPECT_EQ(store.pending(), 1U);
}

TEST_F(Writing, invalid_message_names_its_field_and_stops_the_whole_list) {
  const std::string too_long(256, 'x');
  const std::vector<std::pair<Message, const char*>> cases{
      {{}, "aggregate_type is empty"},
      {{.aggregate_type = too_long}, "aggregate_type is longer than 255"},
      {{.aggregate_type = "A", .aggregate_id = too_long}, "aggregate_id is longer"},
      {{.aggregate_type = "A", .event_type = too_long}, "event_type is longer"},
      {{.destination = too_long}, "destination is longer"},
      {{.aggregate_type = "A", .message_id = too_long}, "message_id is longer"},
      {{.aggregate_type = "A", .aggregate_id = std::string("a\0b", 3)}, "NUL at character 2"},
      {{.aggregate_type = "A", .payload = std::string(outbox::max_payload_bytes + 1, 'x')}, "16 MiB"},
      {{.aggregate_type = "A", .headers = {{"h", std::string(outbox::max_header_bytes, 'x')}}}, "64 KiB"},
      {{.aggregate_type = "A", .headers = {{"", "x"}}}, "no name"},
      {{.aggregate_type = "A", .headers = {{"h", "caf\xE9"}}}, "header 'h' is not UTF-8"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(
        fails(ErrorKind::invalid_message, entry.second, [&] { writer.write({order(1, "fine"), entry.first}); }));
  }
  connection.commit();
  EXPECT_EQ(store.pending(), 0U);
}

TEST(Text, utf8_check_agrees_with_the_json_library) {
  const std::array<unsigned, 15> edges{0x41, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF,
                                       0xC1, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5};
  std::mt19937 random{1};
  for (int round = 0; round < 20'000; ++round) {
    std::string text(1 + random() % 4, ' ');
    for (char& c : text) c = static_cast<char>(edges.at(random() % edges.size()));
    const bool rejected =
        fails(ErrorKind::invalid_message, "UTF-8", [&] { outbox::detail::validate_text("", text, 9); });
    ASSERT_EQ(rejected, !nlohmann::json::accept('"' + text + '"')) << outbox::detail::printable(text);
  }
}

TEST(Text, printable_defuses_controls_and_cuts_between_characters) {
  EXPECT_EQ(outbox::detail::printable("é\n\x1B[2J\xC2\x9B\xFF"), "é\\x0a\\x1b[2J\\xc2\\x9b\\xff");
  EXPECT_EQ(outbox::detail::printable("ééé", 3), "éé...");
}

TEST(TableName, must_be_plain_and_short) {
  MemoryConnection connection{MemoryStore{}};
  for (const std::string& table : Texts{"", "a`; DROP TABLE b", "a.b", "a b", "é", std::string(49, 'a')}) {
    EXPECT_TRUE(
        fails(ErrorKind::invalid_option, "table name", [&] { outbox::OutboxWriter{&connection, {.table = table}}; }));
  }
}

}  // namespace
}  // namespace support
