// JSON as other programs write and expect it, and the rules of DUNLIN_STRUCT.

#include <dunlin/http/json.hpp>

#include <set>
#include <unordered_map>

#include "support/go_test.hpp"

namespace test::json_types {
namespace {

using namespace std::chrono;

BOOST_DEFINE_ENUM_CLASS(Colour, red, green)

struct Search {
  std::string q;
  int limit = 20;
  http::Patch<std::string> owner;
};
DUNLIN_STRUCT(Search, q, (limit, defaulted, range(1, 100)), owner)

struct Dated : Search {
  sys_seconds at;
};
BOOST_DESCRIBE_STRUCT(Dated, (Search), (at))

struct Relisted : Search {};
DUNLIN_STRUCT(Relisted, (limit, range(1, 5)))

struct All;
struct Any;
using Condition = std::variant<All, Any>;
struct All {
  std::vector<Condition> of;
  bool all = true;
};
DUNLIN_STRUCT(All, of, all)
struct Any {
  std::vector<Condition> of;
  bool any = true;
};
DUNLIN_STRUCT(Any, of, any)

struct Ruled {
  std::optional<std::string> code;
  std::optional<float> share;
  std::optional<std::vector<int>> sizes;
  std::optional<std::map<std::string, std::string>> labels;
  std::optional<std::uint64_t> big;
  std::optional<std::string> slow;
};
DUNLIN_STRUCT(Ruled, (code, length(2, 3), pattern("^.[a-z]+$")), (share, range(0, 0.1)),
              (sizes, length(1, 2), each(one_of(1, 2))), (labels, named("theLabels"), each(one_of("a", "b"))),
              (big, at_most(UINT64_MAX - 1)), (slow, pattern("^(a+)+$")))

struct Tag {
  int number = 0;
};
using Tagged = std::variant<Tag, int>;
void tag_invoke(boost::json::value_from_tag /*tag*/, boost::json::value& out, const Tagged& value) {
  out = {{"kind", value.index()}};
}
Tagged tag_invoke(boost::json::value_to_tag<Tagged> /*tag*/, const boost::json::value& json) {
  return json.at("kind") == 0 ? Tagged(Tag()) : Tagged(0);
}

using Tried = std::variant<int, Tag>;
boost::system::result<Tried> tag_invoke(boost::json::try_value_to_tag<Tried> /*tag*/, const boost::json::value& json) {
  if (json == 7) return Tried(Tag());
  return make_error_code(boost::system::errc::invalid_argument);
}

void tag_invoke(boost::json::value_from_tag /*tag*/, boost::json::value& out, const std::optional<Tag>& value) {
  out = value ? "some" : "none";
}
std::optional<Tag> tag_invoke(boost::json::value_to_tag<std::optional<Tag>> /*tag*/, const boost::json::value& json) {
  return json == "some" ? std::optional(Tag()) : std::nullopt;
}

template <class T>
std::string again(std::string_view text, const http::JsonOptions& options = {}) {
  const Result<T> parsed = http::parse_json<T>(text, options);
  return parsed ? http::json(*parsed).body : parsed.error().message();
}

template <class T>
void expect_unchanged(std::string_view text) {
  EXPECT_EQ(again<T>(text), text);
}

TEST(JsonTypesUnit, AMapIsAnObjectWhateverItsKeys) {
  expect_unchanged<std::map<int, std::string>>(R"({"-1":"b","7":"a"})");
  expect_unchanged<std::unordered_map<std::uint64_t, std::map<Colour, bool>>>(
      R"({"18446744073709551615":{"red":true}})");
  expect_unchanged<std::map<sys_days, float>>(R"({"2030-01-31":0.1})");
  expect_unchanged<std::map<std::pair<int, int>, int>>("[[[1,2],3]]");
  EXPECT_THAT((again<std::map<std::uint8_t, int>>(R"({"256":1})")),
              HasSubstr("\"256\" has a key that must be a whole number"));
}

TEST(JsonTypesUnit, MissingNullAndDefaultAreToldApart) {
  EXPECT_EQ(again<Search>(R"({"q":"x"})"), R"({"q":"x","limit":20})");
  expect_unchanged<Search>(R"({"q":"x","limit":5,"owner":null})");
  expect_unchanged<Search>(R"({"q":"x","limit":5,"owner":"me"})");
  EXPECT_EQ(again<Search>(R"({"limit":5})"), "the field \"q\" is missing");
  EXPECT_THAT(again<Dated>(R"({"q":"x","limit":0,"at":"2030-01-01T00:00:00Z"})"), HasSubstr("must be from 1 to 100"));
  EXPECT_EQ((again<std::tuple<std::vector<int>, std::set<int>, std::map<int, int>>>("[null,null,null]")), "[[],[],{}]");
}

TEST(JsonTypesUnit, AFloatKeepsItsShortestForm) {
  expect_unchanged<std::vector<float>>("[0.1,3.4028235e+38,1e-45,7.038531e-26]");
  expect_unchanged<std::pair<std::optional<float>, std::variant<std::string, std::array<float, 1>>>>("[0.1,[0.2]]");
  EXPECT_EQ(again<std::vector<float>>("[1e-60]"), "[0]");
  EXPECT_THAT(again<std::vector<float>>("[1e39]"), HasSubstr("too large"));
}

TEST(JsonTypesUnit, ATimeIsRfc3339) {
  for (const char* spelling : {"2030-01-31T12:00:00.25Z", "2030-01-31t13:30:00.250+01:30",
                               "2030-01-31 04:00:00,25-0800", "2030-02-01T00:00:00.2500000009+12"}) {
    EXPECT_EQ(again<WallTime>(http::json(spelling).body), R"("2030-01-31T12:00:00.25Z")") << spelling;
  }
  for (const char* wrong : {"2030-01-31T12:00:00", "2030-02-30T12:00:00Z", "2030-01-31T24:00:00Z", "2030-01-31",
                            "2030-01-31T12:00:00.Z", "2030-01-31T12:00:00Z!", "0001-01-01T00:00:00Z"}) {
    EXPECT_FAILS(http::parse_json<WallTime>(http::json(wrong).body), std::errc::bad_message) << wrong;
  }
  expect_unchanged<WallTime>(R"("1969-12-31T23:59:59.999999999Z")");
  expect_unchanged<sys_time<microseconds>>(R"("0001-01-01T00:00:00Z")");
  EXPECT_EQ(again<sys_seconds>(R"("2016-12-31T23:59:60.9Z")"), R"("2017-01-01T00:00:00Z")");
  EXPECT_EQ(again<std::vector<milliseconds>>(R"(["1h30m","250ms","-1.5s","0"])"), R"(["5400s","0.25s","-1.5s","0s"])");
  EXPECT_THAT(again<seconds>(R"("250ms")"), HasSubstr("too precise"));
  EXPECT_THAT(again<seconds>("30"), HasSubstr("with its unit"));
}

TEST(JsonTypesUnit, StrictModeRefusesAnUnknownMemberAtAnyDepth) {
  const std::string_view text = R"([{"q":"x","limt":5}])";
  EXPECT_EQ(again<std::vector<Search>>(text), R"([{"q":"x","limit":20}])");
  EXPECT_EQ(again<std::vector<Search>>(text, {.strict = true}), "the field \"[0].limt\" is not known");
}

TEST(JsonTypesUnit, EachRuleHoldsUpToItsEdge) {
  EXPECT_OK(http::parse_json<Ruled>(
      R"({"code":"éab","share":0.1,"sizes":[1,2],"theLabels":{"k":"b"},"big":18446744073709551614})"));
  for (const auto& [text, complaint] : std::map<std::string, std::string>{
           {R"({"code":"abcd"})", "must have from 2 to 3 characters"},
           {R"({"code":"ab\n"})", "must match the pattern"},
           {R"({"share":0.11})", "must be from 0 to 0.1"},
           {R"({"sizes":[]})", "must have from 1 to 2 items"},
           {R"({"sizes":[1,3]})", R"("sizes[1]" must be one of 1, 2)"},
           {R"({"theLabels":{"k":"c"}})", R"("theLabels.k" must be one of "a", "b")"},
           {R"({"big":18446744073709551615})", "must be at most 18446744073709551614"},
           {R"({"slow":")" + std::string(60, 'a') + "!\"}", "must match the pattern"},
           {R"({"slow":")" + std::string(5000, 'a') + "\"}", "at most 4096 characters"}}) {
    EXPECT_THAT(again<Ruled>(text), HasSubstr(complaint));
  }
}

TEST(JsonTypesUnit, AStructMayGiveRulesToTheMembersOfItsBase) {
  EXPECT_THAT(again<Relisted>(R"({"limit":6})"), HasSubstr("from 1 to 5"));
}

TEST(JsonTypesUnit, NestedVariantsDoNotTakeForEver) {
  expect_unchanged<Condition>(R"({"of":[{"of":[],"any":true},{"of":[],"all":true}],"any":true})");
  std::string nested = "{}";
  for (int depth = 0; depth < 31; ++depth) nested = fmt::format(R"({{"of":[{}]}})", nested);
  EXPECT_THAT(again<Condition>(nested), HasSubstr("too many tries"));
}

TEST(JsonTypesUnit, OwnConversionsWinAndSecretsStayHidden) {
  EXPECT_EQ(http::json(std::vector<Tagged>{Tag(), 2}).body, R"([{"kind":0},{"kind":1}])");
  expect_unchanged<std::vector<Tagged>>(R"([{"kind":0},{"kind":1}])");
  expect_unchanged<std::vector<std::optional<Tag>>>(R"(["some","none"])");
  EXPECT_EQ(must(http::parse_json<Tried>("7")).index(), 1);
  EXPECT_THAT(message_of(http::parse_json<Tried>("8")), HasSubstr("is not valid"));
  EXPECT_EQ(again<std::vector<Secret>>(R"(["hush"])"), R"(["[secret]"])");
  EXPECT_EQ(fmt::format("{}", Secret("hush")), "[secret]");
  EXPECT_EQ(http::json(std::string("\0\x1f\b\"\\/\x7f", 7)).body, "\"\\u0000\\u001f\\b\\\"\\\\/\x7f\"");
}

}  // namespace
}  // namespace test::json_types
