/// @file
/// `Result`, `fail` and `DUNLIN_TRY`: how functions report failures and pass them on.
#pragma once

#include <dunlin/core/error.hpp>
#include <dunlin/detail/braces_guard.hpp>
#include <dunlin/detail/mistake.hpp>
#include <dunlin/detail/nodiscard_expected.hpp>

#include <concepts>
#include <expected>
#include <string>
#include <type_traits>
#include <utility>

namespace dunlin {

/// The return type of a function that can fail: either a `T` or an Error. `Result<>` has no value.
///
/// ```cpp
/// Result<int> half(int n) {
///   if (n % 2 != 0) return fail(std::errc::invalid_argument, "the number is odd");
///   return n / 2;
/// }
/// ```
///
/// dunlin returns routine failures, such as timeouts, as values. It keeps exceptions for panics, because a throw costs
/// microseconds and kilobytes of stack.
///
/// The compiler warns when you drop a Result, whichever function returned it. Assign a Result that does not matter to
/// `std::ignore`.
template <class T = void>
using Result = std::expected<T, Error>;

/// Makes a failure that converts to any Result: `return fail(Errc::full);`
[[nodiscard]] inline std::unexpected<Error> fail(Error error) noexcept {
  return std::unexpected(std::move(error));
}

/// Makes a failure with a message of your own: `return fail(Errc::full, "no seats are left");`
[[nodiscard]] inline std::unexpected<Error> fail(const Error& error, std::string message) {
  return std::unexpected(Error(error, std::move(message)));
}

/// @cond
template <std::same_as<int> Status>
DUNLIN_MISTAKE("for an HTTP status, write http::fail(404)")
std::unexpected<Error> fail(Status, std::string = {});
template <class = void>
DUNLIN_MISTAKE("an error needs a code too, as in fail(std::errc::invalid_argument, message)")
std::unexpected<Error> fail(detail::AnyText);
/// @endcond

namespace detail {

template <class T>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

template <class R>
concept HasError = requires(R result) { result.error(); };

template <class R>
auto unwrap(R&& result) {
  if constexpr (!std::is_void_v<typename std::remove_cvref_t<R>::value_type>) return *std::forward<R>(result);
}

}  // namespace detail
}  // namespace dunlin

/// Gives the value of a Result. If the Result is a failure, returns its error from the enclosing function instead.
///
/// ```cpp
/// Result<std::size_t> size_of(const Context& ctx, const file::Path& path) {
///   const std::string text = DUNLIN_TRY(file::read(ctx, path));
///   return text.size();
/// }
/// ```
///
/// The enclosing function must return a Result. In a lambda, write the return type out, as in `-> Result<>`.
///
/// Use the macro as a whole statement or a whole initializer, and not inside a braced list. There, g++ would never
/// destroy the members that it had already built. On g++ 12, most such uses do not compile.
#define DUNLIN_TRY(...) DUNLIN_DETAIL_TRY_AT(__COUNTER__, __VA_ARGS__)

// Each use has a number and a name of its own, so that one inside another shadows nothing.
#define DUNLIN_DETAIL_TRY_AT(use, ...) DUNLIN_DETAIL_TRY(use, DUNLIN_DETAIL_PASTE(dunlin_tried_, use), __VA_ARGS__)
#define DUNLIN_DETAIL_PASTE(left, right) left##right
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DUNLIN_DETAIL_TRY(use, tried, ...)                                                                  \
  (DUNLIN_DETAIL_PROBE(use) __extension__({                                                                 \
    DUNLIN_DETAIL_INVITE_FOLD(use)                                                                          \
    auto&& tried = (__VA_ARGS__);                                                                           \
    static_assert(::dunlin::detail::HasError<decltype(tried)>,                                              \
                  "DUNLIN_TRY takes a Result: test an optional with `if`, and use a plain value as it is"); \
    DUNLIN_DETAIL_EXCUSE_VIEW(use, tried)                                                                   \
    if (!tried) [[unlikely]]                                                                                \
      return /* the function must return a Result */ ::dunlin::detail::Tried(                               \
                 std::forward<decltype(tried)>(tried).error())                                              \
          .leave();                                                                                         \
    ::dunlin::detail::unwrap(std::forward<decltype(tried)>(tried));                                         \
  }))
// NOLINTEND(bugprone-macro-parentheses)
