// Routine failures are values. Exceptions are kept for panics: a throw costs microseconds and kilobytes of stack.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <expected>
#include <iosfwd>
#include <memory>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

namespace dunlin {

enum class Errc {
  canceled = 1,       // the context was cancelled
  deadline_exceeded,  // the context's deadline passed
  eof,                // the peer has no more to send
  closed,             // this side was closed
  full,
  empty,
  too_large,
  panicked,  // the work threw, and the panic was recovered
};

std::error_code make_error_code(Errc code) noexcept;

}  // namespace dunlin

template <>
struct std::is_error_code_enum<dunlin::Errc> : std::true_type {};

namespace dunlin {

/// An error code, and perhaps a message for people. It allocates only when it is given a message.
class Error {
 public:
  Error(std::error_code code) noexcept : code_(code) {}
  Error(Errc code) noexcept : code_(make_error_code(code)) {}
  Error(std::errc code) noexcept : code_(std::make_error_code(code)) {}
  Error(const Error& cause, std::string message);

  [[nodiscard]] std::error_code code() const noexcept { return code_; }

  /// The message it was given, or else the description of its code.
  [[nodiscard]] std::string message() const;

  /// The same code, with the message "`what`: message()".
  [[nodiscard]] Error wrap(std::string_view what) const;

  /// Errors compare by code alone, with each other, with an Errc and with a `std::errc`.
  friend bool operator==(const Error& a, const Error& b) noexcept {
    return a.code_.default_error_condition() == b.code_.default_error_condition();
  }

 private:
  std::error_code code_;
  std::shared_ptr<const std::string> message_;
};

std::ostream& operator<<(std::ostream& out, const Error& error);

/// What can fail returns one of these, and is marked `[[nodiscard]]`.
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

/// An `errno` value as an Error that compares equal to its `std::errc`.
inline Error system_error(int number) noexcept {
  return static_cast<std::errc>(number);
}

template <class R>
auto unwrap(R&& result) {
  if constexpr (!std::is_void_v<typename std::remove_cvref_t<R>::value_type>) return *std::forward<R>(result);
}

}  // namespace detail
}  // namespace dunlin

/// The value of a Result; or, if it failed, returns its error from the enclosing function.
/// Use it as a whole statement or a whole initializer: inside a braced list, g++ 12 leaks the members already built.
#define DUNLIN_TRY(...) DUNLIN_DETAIL_TRY(DUNLIN_DETAIL_TRIED(__COUNTER__), __VA_ARGS__)

// Each use has a name of its own, so that one inside another shadows nothing.
#define DUNLIN_DETAIL_TRIED(number) DUNLIN_DETAIL_PASTE(dunlin_tried_, number)
#define DUNLIN_DETAIL_PASTE(left, right) left##right
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DUNLIN_DETAIL_TRY(tried, ...)                                      \
  __extension__({                                                          \
    auto&& tried = (__VA_ARGS__);                                          \
    if (!tried) [[unlikely]]                                               \
      return ::dunlin::fail(std::forward<decltype(tried)>(tried).error()); \
    ::dunlin::detail::unwrap(std::forward<decltype(tried)>(tried));        \
  })
// NOLINTEND(bugprone-macro-parentheses)

template <>
struct fmt::formatter<dunlin::Error> : fmt::formatter<std::string_view> {
  auto format(const dunlin::Error& error, fmt::format_context& out) const {
    return fmt::formatter<std::string_view>::format(error.message(), out);
  }
};
