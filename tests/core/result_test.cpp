#include "support/go_test.hpp"

namespace test {
namespace {

Result<int> half(int number) {
  if (number % 2 != 0) return fail(std::errc::invalid_argument, fmt::format("{} is odd", number));
  return number / 2;
}

Result<std::unique_ptr<int>> boxed_quarter(int number) {
  const int halved = DUNLIN_TRY(half(number));
  const int quarter = DUNLIN_TRY(half(halved));
  return std::make_unique<int>(quarter);
}

TEST(ResultUnit, TryUnwrapsAValueOrReturnsTheError) {
  const auto unbox = [](int number) -> Result<int> {
    const std::unique_ptr<int> box = DUNLIN_TRY(boxed_quarter(number));
    return *box;
  };
  EXPECT_EQ(unbox(12), 3);
  EXPECT_EQ(message_of(unbox(6)), "3 is odd");
}

TEST(ResultUnit, ErrorsCompareByCodeAlone) {
  EXPECT_EQ(Error(Errc::full, "no room"), Errc::full);
  EXPECT_NE(Error(Errc::full), Errc::empty);
  EXPECT_EQ(Error(std::error_code(ENOENT, std::system_category())), std::errc::no_such_file_or_directory);
  EXPECT_NE(Error(Errc::canceled), std::errc::operation_not_permitted);  // both are 1
}

TEST(ResultUnit, WrappingKeepsTheCodeAndAddsToTheMessage) {
  const Error error = Error(Errc::eof).wrap("read header").wrap("load");
  EXPECT_EQ(error, Errc::eof);
  EXPECT_EQ(fmt::format("{}", error), "load: read header: end of stream");
}

TEST(ResultUnit, AGoroutineMayNotReturnOne) {
  EXPECT_TRUE(detail::GoroutineFunction<void (*)()>);
  EXPECT_FALSE(detail::GoroutineFunction<Result<> (*)()>);
  EXPECT_FALSE(detail::GoroutineFunction<Result<int> (*)()>);
}

TEST(ResultUnit, IsAStdExpectedInAllButTheWarning) {
  static_assert(std::same_as<Result<int>, std::expected<int, Error>>);
  static_assert(std::same_as<decltype(half(1).error()), Error&&>);
  static_assert(!std::is_convertible_v<Result<>, Result<bool>> &&
                !std::is_convertible_v<int, Result<std::vector<int>>>);
  static_assert(std::is_nothrow_move_constructible_v<Result<std::string>> &&
                !std::copyable<Result<std::unique_ptr<int>>>);
  Result<std::string> text(std::in_place, 2U, 'a');
  text = std::string_view("b");
  EXPECT_EQ(text, "b");
  Result<bool> no = false;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const Result<bool> copy = no;
  EXPECT_FALSE(*copy);
  EXPECT_TRUE(copy == no && no == false && half(2) == Result<long>(1) && half(1) != half(2));
  EXPECT_TRUE(half(1) == fail(std::errc::invalid_argument) && Result<>() != Result<>(fail(Errc::eof)));
  EXPECT_EQ(Result<long>(half(3)).error().message(), "3 is odd");
  EXPECT_EQ(half(4).value(), 2);
  EXPECT_THROW(std::ignore = half(1).value(), std::bad_expected_access<Error>);
  EXPECT_THROW(Result<>(fail(Errc::eof)).value(), std::bad_expected_access<Error>);
}

}  // namespace
}  // namespace test
