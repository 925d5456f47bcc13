// Each property on damaged copies of its samples.
#include <gtest/gtest.h>

#include <random>

#include "property/all.hpp"

namespace property {

// NOLINTNEXTLINE(misc-use-internal-linkage): GoogleTest finds it by its argument's namespace.
void PrintTo(const Property& property, std::ostream* out) { *out << property.name; }

namespace {

std::string damaged(const std::vector<std::string>& samples, unsigned seed) {
  std::mt19937 random{seed};
  const auto below = [&](std::size_t count) { return random() % count; };
  const std::string_view special{"\0\r\n\t '\"`\\%*@:/?#&=,.;-[]{}09\xC3\xFF", 30};
  std::string input = samples[below(samples.size())];
  for (auto changes = below(5); changes > 0; --changes) {
    const std::string& other = samples[below(samples.size())];
    const std::array<std::string, 4> insertions{"", std::string{static_cast<char>(random())},
                                                std::string{special[below(special.size())]},
                                                other.substr(below(other.size()), below(20))};
    const std::size_t at = below(input.size() + 1);
    const std::size_t removed = below(10) == 0 ? below(input.size() + 1) : below(2);
    input.replace(at, removed, insertions.at(below(insertions.size())));
  }
  return input;
}

using Properties = testing::TestWithParam<Property>;
INSTANTIATE_TEST_SUITE_P(Seeded, Properties, testing::ValuesIn(all()), testing::PrintToStringParamName());

TEST_P(Properties, hold) {
  constexpr unsigned seeds = 3000;
  unsigned accepted = 0;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    const std::string input = damaged(GetParam().samples, seed);
    ASSERT_NO_THROW(accepted += GetParam().check(input) ? 1U : 0U) << outbox::detail::printable(input);
  }
  EXPECT_GT(accepted, seeds / 20) << "too few inputs got far enough to test anything";
}

TEST(StoredHeaders, nested_too_deeply_to_print_are_a_defect) {
  for (const std::size_t levels : {100U, 101U, 300'000U}) {
    outbox::detail::Row row;
    row.delivery.headers_json = R"({"a":)" + std::string(levels, '[') + std::string(levels, ']') + "}";
    complete(row);
    EXPECT_EQ(row.defect.contains("nested"), levels > 100);
  }
}

}  // namespace
}  // namespace property
