/// @file
/// Why a call to PostgreSQL failed.
#pragma once

#include <dunlin/core/result.hpp>

#include <string>

namespace dunlin::postgres {

/// The client's error codes. Compare an Error with one directly: `error == postgres::Code::unique_violation`.
enum class Code {
  no_rows = 1,            ///< `query_one` got no row.
  too_many_rows,          ///< `query_one` or `query_optional` got several rows.
  mismatch,               ///< A column or a parameter does not fit its type. The message names it.
  unique_violation,       ///< A row has the key of another row.
  foreign_key_violation,  ///< A row refers to a row that does not exist, or would no longer exist.
  constraint_violation,   ///< A row breaks another constraint, such as `CHECK` or `NOT NULL`.
  invalid_data,           ///< The server refused a value, such as a malformed uuid or a number that is too large.
  conflict,               ///< A serialization failure or a deadlock. The transaction may succeed if it is run again.
  server_error,           ///< The server reported any other error.
  /// There is no connection, and nothing was committed. It equals `Errc::full`, so a handler answers it with a 503.
  unavailable,
  /// The connection was lost after the statement or the commit had been sent. It may or may not have taken effect.
  outcome_unknown,
};

/// Converts a Code to a `std::error_code`. The standard library calls this for implicit conversions.
std::error_code make_error_code(Code code) noexcept;

/// What the server said of an error: `error.find_detail<postgres::ServerError>()`. A field is empty if the server did
/// not send it.
struct ServerError {
  std::string sqlstate;    ///< The five characters that identify the error, such as `23505`.
  std::string message;     ///< The server's message.
  std::string detail;      ///< More about the error. It may quote a row's values, so it is not in the Error's message.
  std::string hint;        ///< The server's advice.
  std::string context;     ///< Where the error happened, such as a line of a COPY or of a function.
  std::string constraint;  ///< The name of the constraint that was broken.
  std::string table;       ///< The table concerned.
  std::string column;      ///< The column concerned.
};

/// Returns true if a call failed without learning whether the server committed its changes.
///
/// That is so for `Code::outcome_unknown`, and for a context's error when the server did not answer the cancellation.
[[nodiscard]] bool outcome_is_unknown(const Error& error) noexcept;

}  // namespace dunlin::postgres

template <>
struct std::is_error_code_enum<dunlin::postgres::Code> : std::true_type {};

namespace dunlin::postgres {

/// Returns true if `error` has that code.
inline bool operator==(const Error& error, Code code) noexcept {
  return error.code() == make_error_code(code);
}

}  // namespace dunlin::postgres
