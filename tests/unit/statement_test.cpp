#include <outbox/writer.hpp>

#include "support/stepped.hpp"

namespace support {
namespace {

struct Counting {
  const outbox::Syntax& syntax;
  std::vector<outbox::Statement>* seen;
  int result = 1;

  [[nodiscard]] int execute(const outbox::Statement& statement) const {
    seen->push_back(statement);
    return result;
  }
};

TEST(Statement, holds_no_text_of_the_user_and_only_ascii_parameters) {
  const std::string text = "é'?$9";
  for (const outbox::Syntax* syntax : {&outbox::mysql_syntax, &outbox::postgres_syntax}) {
    const outbox::Insert insert{
        *syntax, {{text, text, text, text, {{text, text}}, text, text}, order(1, "1")}, {.table = "t"}};
    EXPECT_EQ(insert.message_ids.at(0), text);
    EXPECT_FALSE(has(insert.sql, "é"));
    EXPECT_EQ(insert.parameters.size(), 12U);
    EXPECT_EQ(std::ranges::count(insert.sql, syntax == &outbox::mysql_syntax ? '?' : '$'), 12);
    for (const std::string& parameter : insert.parameters) {
      EXPECT_EQ(parameter.find_first_not_of("\\x0123456789abcdef"), std::string::npos);
    }
  }
}

TEST(Statement, too_long_a_list_is_split_for_an_executor_and_refused_as_a_value) {
  const std::vector<Message> many = numbered(20'000, 1);
  std::vector<outbox::Statement> seen;
  outbox::OutboxWriter{Counting{outbox::postgres_syntax, &seen}}.write(many);
  std::size_t parameters = 0;
  for (const outbox::Statement& statement : seen) {
    EXPECT_LE(statement.parameters.size(), 65'535U);
    parameters += statement.parameters.size();
  }
  EXPECT_EQ(parameters, 80'000U);
  EXPECT_TRUE(
      fails(ErrorKind::invalid_message, "split it", [&] { return outbox::Insert{outbox::mysql_syntax, many}; }));
  EXPECT_TRUE(fails(ErrorKind::invalid_message, "empty",
                    [] { return outbox::Insert{outbox::mysql_syntax, std::vector<Message>{}}; }));
}

TEST(Statement, error_that_an_executor_returns_as_a_count_does_not_pass_for_a_change) {
  std::vector<outbox::Statement> seen;
  EXPECT_TRUE(fails(ErrorKind::database, "negative",
                    [&] { return outbox::Inbox{Counting{outbox::mysql_syntax, &seen, -1}}.first_time("c", "m"); }));
}

using Timetable = Stepped;

TEST_F(Timetable, follows_the_fake_clock) {
  outbox::testing::ManualRelay relay{store, recorder, options};
  relay.step();
  outbox::testing::MemoryConnection connection{store};
  outbox::Transaction transaction{&connection};
  outbox::AnyWriter writer{transaction};
  writer.schedule(order(1, "now"), 0s);
  writer.schedule(order(1, "in 3 s"), 3s);
  writer.schedule(order(1, "in two days"), std::chrono::system_clock::now() + 48h);
  EXPECT_TRUE(writer.cancel(writer.schedule(order(1, "never"), 1s)));
  transaction.commit();
  EXPECT_EQ(seconds_with_attempts(relay, 5), (std::vector{0, 3}));
  clock.advance(47h);
  EXPECT_EQ(relay.step(), 0U);
  clock.advance(2h);
  EXPECT_EQ(relay.step(), 1U);
}

}  // namespace
}  // namespace support
