/// @file
/// Why a call to Redis failed.
#pragma once

#include <dunlin/core/result.hpp>

#include <string>

namespace dunlin::redis {

/// The client's error codes. Compare an Error with one directly: `error == redis::Code::conflict`.
enum class Code {
  server_error = 1,  ///< The server refused the command. The error has a ServerError.
  mismatch,          ///< The reply does not fit the type that you asked for.
  conflict,          ///< `Client::watch` found its keys changed in every attempt.
  /// There is no connection, and nothing was changed. It equals `Errc::full`, so a handler answers it with a 503.
  unavailable,
  /// The connection was lost after the command had been sent. The command may or may not have run.
  outcome_unknown,
};

/// Converts a Code to a `std::error_code`. The standard library calls this for implicit conversions.
std::error_code make_error_code(Code code) noexcept;

/// What the server said of an error: `error.find_detail<redis::ServerError>()`.
struct ServerError {
  std::string kind;     ///< The first word of the server's message, such as `WRONGTYPE`.
  std::string message;  ///< The whole message.
};

/// Returns true if a call failed without learning whether the server ran its command.
///
/// That is so for `Code::outcome_unknown`, and for a context's error when the server's reply did not follow soon.
[[nodiscard]] bool outcome_is_unknown(const Error& error) noexcept;

}  // namespace dunlin::redis

template <>
struct std::is_error_code_enum<dunlin::redis::Code> : std::true_type {};

namespace dunlin::redis {

/// Returns true if `error` has that code.
inline bool operator==(const Error& error, Code code) noexcept {
  return error.code() == make_error_code(code);
}

}  // namespace dunlin::redis
