#include "codec/h1/response_parser.hpp"
#include "fuzz/properties.hpp"
#include "message/date.hpp"
#include "support/go_test.hpp"

namespace test {
namespace {

TEST(DateUnit, IsWrittenAsTheCLibraryWould) {
  for (std::time_t moment = 0; moment < std::time_t{1} << 33; moment += 1'000'003) {
    std::tm fields{};
    std::array<char, 30> expected{};
    ASSERT_EQ(std::strftime(expected.data(), expected.size(), "%a, %d %b %Y %T GMT", gmtime_r(&moment, &fields)), 29);
    const http::detail::DateText text = http::detail::format_date(moment);
    ASSERT_EQ(std::string_view(text.data(), text.size()), expected.data());
  }
}

class ParsersUnit : public testing::TestWithParam<std::size_t> {};

TEST_P(ParsersUnit, ThePropertyHoldsForSeededInput) {
  const fuzz::Property& property = fuzz::properties()[GetParam()];
  for (const std::string_view seed : property.seeds) EXPECT_TRUE(property.check(seed)) << seed;

  constexpr int rounds = scaled(30'000);
  std::mt19937 random(GetParam());
  std::string input;
  int accepted = 0;
  for (int i = 0; i < rounds; ++i) {
    property.mutate(input, random);
    ASSERT_NO_THROW(accepted += property.check(input) ? 1 : 0) << testing::PrintToString(input);
  }
  EXPECT_GT(accepted, rounds / 10);
  EXPECT_LT(accepted, rounds);
}

INSTANTIATE_TEST_SUITE_P(, ParsersUnit, testing::Range(std::size_t{0}, fuzz::properties().size()),
                         [](const auto& each) { return std::string(fuzz::properties()[each.param].name); });

TEST(ResponseParserUnit, AHeaderCannotHideInTheStatusLine) {
  detail::Buffer input;
  input.append("HTTP/1.1 200 OK\r\rContent-Length: 2\r\n\r\nhi");
  EXPECT_FALSE(http::detail::ResponseParser(1000, false).parse_head(input));
}

}  // namespace
}  // namespace test
