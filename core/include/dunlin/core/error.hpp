/// @file
/// `Error` and `Errc`, which say why a call failed.
#pragma once

#include <fmt/format.h>

#include <any>
#include <concepts>
#include <iosfwd>
#include <memory>
#include <string>
#include <system_error>
#include <typeinfo>

namespace dunlin {

/// dunlin's own error codes. Compare an Error with one directly: `error == Errc::eof`. Errors from the system compare
/// with `std::errc` instead.
enum class Errc {
  canceled = 1,       ///< The context was cancelled by a call of `cancel`.
  deadline_exceeded,  ///< The context's deadline passed.
  eof,                ///< There is nothing more to read.
  closed,             ///< The connection, file, channel or pool was closed on this side.
  full,               ///< There is no room, as in a channel, a pool or the memory budget.
  empty,              ///< There is nothing to take yet.
  too_large,          ///< The input or the amount asked for is over a limit.
  panicked,           ///< The work threw an exception, and dunlin caught it.
};

/// Converts an Errc to a `std::error_code`. The standard library calls this for implicit conversions.
std::error_code make_error_code(Errc code) noexcept;

}  // namespace dunlin

template <>
struct std::is_error_code_enum<dunlin::Errc> : std::true_type {};

namespace dunlin {

/// Says why a call failed: an error code, and optionally a message for people, details for programs, and a cause.
///
/// ```cpp
/// if (!result && result.error() == Errc::deadline_exceeded) write_log("too slow: {}", result.error());
/// ```
///
/// An Error allocates only if it has a message, details or a cause. Printing an Error with fmt or a stream gives its
/// `message()`.
class Error {
 public:
  /// Makes an error from any standard error code.
  Error(std::error_code code) noexcept : code_(code) {}

  /// Makes an error from one of dunlin's codes.
  Error(Errc code) noexcept : code_(make_error_code(code)) {}

  /// Makes an error from one of the system's codes, such as `std::errc::invalid_argument`.
  Error(std::errc code) noexcept : code_(std::make_error_code(code)) {}

  /// Makes a copy of `like` that has another message: `Error(Errc::full, "no seats are left")`.
  Error(const Error& like, std::string message);

  /// Returns the error code.
  [[nodiscard]] std::error_code code() const noexcept { return code_; }

  /// Returns the message that the error was given, or else the description of its code.
  [[nodiscard]] std::string message() const;

  /// Returns a copy whose message starts with `what` and a colon, to say what was being done when the error happened.
  [[nodiscard]] Error wrap(std::string_view what) const;

  /// Returns a copy that records `cause` as the error that led to it, replacing any earlier cause. The code and the
  /// message do not change, so a client that is shown the message learns nothing of the cause.
  [[nodiscard]] Error caused_by(Error cause) const;

  /// Returns the error that led to this one, or null. The pointer is valid for as long as this Error exists.
  [[nodiscard]] const Error* cause() const noexcept;

  /// Returns the message, followed by the messages of all the causes. Use it for a log.
  [[nodiscard]] std::string explain() const;

  /// Returns a copy that carries `value`, such as a database's SQLSTATE. Details are found by type, so give each kind
  /// of detail a type of its own.
  template <std::copy_constructible T>
  [[nodiscard]] Error with_detail(T value) const {
    return with_any(std::any(std::move(value)));
  }

  /// Returns the latest detail of type `T` that this error or any of its causes carries, or null. The pointer is valid
  /// for as long as this Error exists.
  template <std::copy_constructible T>
  [[nodiscard]] const T* find_detail() const noexcept {
    return std::any_cast<T>(find_any(typeid(T)));
  }

  /// Compares two errors by their codes alone. Either side may also be an Errc or a `std::errc`.
  friend bool operator==(const Error& a, const Error& b) noexcept {
    return a.code_.default_error_condition() == b.code_.default_error_condition();
  }

 private:
  struct Extra;

  Error(std::error_code code, Extra extra);
  [[nodiscard]] Extra copy_of_extra() const;
  [[nodiscard]] Error with_any(std::any value) const;
  [[nodiscard]] const std::any* find_any(const std::type_info& type) const noexcept;

  std::error_code code_;
  std::shared_ptr<const Extra> extra_;
};

/// Writes the error's `message()` to `out`.
std::ostream& operator<<(std::ostream& out, const Error& error);

namespace detail {

/// An `errno` value as an Error that compares equal to its `std::errc`.
inline Error system_error(int number) noexcept {
  return static_cast<std::errc>(number);
}

}  // namespace detail
}  // namespace dunlin

template <>
struct fmt::formatter<dunlin::Error> : fmt::formatter<std::string_view> {
  auto format(const dunlin::Error& error, fmt::format_context& out) const {
    return fmt::formatter<std::string_view>::format(error.message(), out);
  }
};
