// What an Error and a log entry carry beside their text.
#include "support/go_test.hpp"

namespace test {
namespace {

struct SqlState {
  std::string code;
};

TEST(ErrorUnit, ADetailAndACauseSurviveWrapping) {
  const Error duplicate = Error(std::errc::io_error, "duplicate key").with_detail(SqlState{"23505"});
  const Error error = Error(Errc::full, "no room").caused_by(duplicate.wrap("insert")).wrap("sign up");
  EXPECT_EQ(error, Errc::full);
  EXPECT_EQ(error.message(), "sign up: no room");
  EXPECT_EQ(error.explain(), "sign up: no room: insert: duplicate key");
  ASSERT_NE(error.cause(), nullptr);
  EXPECT_EQ(*error.cause(), std::errc::io_error);
  EXPECT_EQ(error.cause()->cause(), nullptr);
  ASSERT_NE(error.find_detail<SqlState>(), nullptr);
  EXPECT_EQ(error.find_detail<SqlState>()->code, "23505");
  EXPECT_EQ(error.find_detail<int>(), nullptr);
}

TEST(ErrorUnit, TheLatestDetailIsFoundAndTheOriginalIsUnchanged) {
  const Error first = Error(Errc::eof).with_detail(1);
  const Error second = first.with_detail(2);
  EXPECT_EQ(*first.find_detail<int>(), 1);
  EXPECT_EQ(*second.find_detail<int>(), 2);
  EXPECT_EQ(second.message(), "end of stream");
  EXPECT_EQ(Error(Errc::eof).find_detail<int>(), nullptr);
}

TEST(LogUnit, AnEntryHasItsLevelFieldsAndContext) {
  static const Key<int> tenant{"tenant"};
  int calls = 0;
  set_log_sink([&](const LogEntry& entry) {
    ++calls;
    EXPECT_EQ(entry.text, R"(error: not\x0apaid order=7 late=true note="a b=\"c\"\n" why="full: closed" "a b"="")");
    EXPECT_EQ(entry.level, LogLevel::error);
    EXPECT_EQ(entry.message, "not\npaid");
    EXPECT_EQ(entry.fields[0].name, "order");
    EXPECT_EQ(std::get<std::int64_t>(entry.fields[0].value), 7);
    EXPECT_EQ(*entry.context->value(tenant), 3);
  });
  const Error why = Error(Errc::full).caused_by(Errc::closed);
  write_log(Context().with_value(tenant, 3), LogLevel::error, "not\npaid",
            {{"order", 7}, {"late", true}, {"note", "a b=\"c\"\n"}, {"why", why}, {"a b", ""}});
  std::string text;
  set_log_sink([&](const LogEntry& entry) { text = entry.text; });
  write_log(Context(), LogLevel::info, "bob admin=true");
  EXPECT_EQ(text, R"(info: "bob admin=true")");
  set_log_sink({});
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace test
