// Why something failed.
#pragma once

#include <fmt/format.h>

#include <iosfwd>
#include <memory>
#include <string>
#include <system_error>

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
