/// @file
/// `parse_number`: reading a whole number that a client sent.
#pragma once

#include <dunlin/detail/decimal.hpp>
#include <dunlin/http/response.hpp>

#include <concepts>
#include <string_view>
#include <type_traits>

namespace dunlin::http::detail {
/// Returns `text` without the white space around it, and without a plus sign.
std::string_view bare_number(std::string_view text) noexcept;
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// Parses a whole number from `least` to `most` that a client wrote in a path, a query, a form or a header.
///
/// ```cpp
/// const int id = DUNLIN_TRY(http::parse_number("id", req.param("id"), 1, 1'000'000));
/// ```
///
/// For any other text, it fails with a 400 whose message gives `name` and the range. The result has the type of `most`.
/// White space around the number, and a plus sign, are ignored.
template <std::integral T>
[[nodiscard]] Result<T> parse_number(std::string_view name, std::string_view text, std::type_identity_t<T> least,
                                     T most) {
  const std::optional<T> number = detail::parse_decimal<T>(detail::bare_number(text));
  if (number && *number >= least && *number <= most) return *number;
  return fail(400, fmt::format("{} must be a whole number from {} to {}", name, least, most));
}

}  // namespace dunlin::http
