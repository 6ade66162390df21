// Why something failed.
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

/// An error code; and perhaps a message for people, details for programs, and a cause. It allocates only for those.
class Error {
 public:
  Error(std::error_code code) noexcept : code_(code) {}
  Error(Errc code) noexcept : code_(make_error_code(code)) {}
  Error(std::errc code) noexcept : code_(std::make_error_code(code)) {}
  /// `like`, with another message.
  Error(const Error& like, std::string message);

  [[nodiscard]] std::error_code code() const noexcept { return code_; }

  /// The message it was given, or else the description of its code.
  [[nodiscard]] std::string message() const;

  /// The same, with the message "`what`: message()".
  [[nodiscard]] Error wrap(std::string_view what) const;

  /// The same, with `cause` as what led to it, in place of any other. Its code and message stay its own, so a client
  /// that is shown the message learns nothing of the cause.
  [[nodiscard]] Error caused_by(Error cause) const;
  /// Or null. It is valid while this Error is.
  [[nodiscard]] const Error* cause() const noexcept;
  /// Its message and then those of its causes, for a log.
  [[nodiscard]] std::string explain() const;

  /// The same, carrying `value`: an SQLSTATE, say. Give each kind of detail a type of its own.
  template <std::copy_constructible T>
  [[nodiscard]] Error with_detail(T value) const {
    return with_any(std::any(std::move(value)));
  }
  /// The latest `T` that it or any of its causes carries, or null. It is valid while this Error is.
  template <std::copy_constructible T>
  [[nodiscard]] const T* find_detail() const noexcept {
    return std::any_cast<T>(find_any(typeid(T)));
  }

  /// Errors compare by code alone, with each other, with an Errc and with a `std::errc`.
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
