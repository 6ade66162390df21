// Routine failures are values. Exceptions are kept for panics: a throw costs microseconds and kilobytes of stack.
#pragma once

#include <dunlin/core/error.hpp>
#include <dunlin/detail/braces_guard.hpp>
#include <dunlin/detail/nodiscard_expected.hpp>

#include <concepts>
#include <expected>
#include <string>
#include <type_traits>
#include <utility>

namespace dunlin {

/// What can fail returns one of these. The compiler warns about one that is dropped, whichever function returned it.
template <class T = void>
using Result = std::expected<T, Error>;

/// The failing value of any Result: `return fail(Errc::full);`
[[nodiscard]] inline std::unexpected<Error> fail(Error error) noexcept {
  return std::unexpected(std::move(error));
}

[[nodiscard]] inline std::unexpected<Error> fail(const Error& error, std::string message) {
  return std::unexpected(Error(error, std::move(message)));
}

namespace detail {

template <class T>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

template <class R>
auto unwrap(R&& result) {
  if constexpr (!std::is_void_v<typename std::remove_cvref_t<R>::value_type>) return *std::forward<R>(result);
}

}  // namespace detail
}  // namespace dunlin

/// The value of a Result; or, if it failed, returns its error from the enclosing function.
/// Use it as a whole statement or a whole initializer. Inside a braced list g++ would leak the members already built,
/// so g++ 12 refuses most such uses.
#define DUNLIN_TRY(...) DUNLIN_DETAIL_TRY_AT(__COUNTER__, __VA_ARGS__)

// Each use has a number and a name of its own, so that one inside another shadows nothing.
#define DUNLIN_DETAIL_TRY_AT(use, ...) DUNLIN_DETAIL_TRY(use, DUNLIN_DETAIL_PASTE(dunlin_tried_, use), __VA_ARGS__)
#define DUNLIN_DETAIL_PASTE(left, right) left##right
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DUNLIN_DETAIL_TRY(use, tried, ...)                                 \
  (DUNLIN_DETAIL_PROBE(use) __extension__({                                \
    DUNLIN_DETAIL_INVITE_FOLD(use)                                         \
    auto&& tried = (__VA_ARGS__);                                          \
    DUNLIN_DETAIL_EXCUSE_VIEW(use, tried)                                  \
    if (!tried) [[unlikely]]                                               \
      return ::dunlin::fail(std::forward<decltype(tried)>(tried).error()); \
    ::dunlin::detail::unwrap(std::forward<decltype(tried)>(tried));        \
  }))
// NOLINTEND(bugprone-macro-parentheses)
