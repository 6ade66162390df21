#pragma once

#include <dunlin/detail/json_parts.hpp>

namespace dunlin::http::detail {

// Each fails as `json_mismatch` does. `path` has rules.

Result<> check_number(long double number, const JsonPath& path);
Result<> check_string(std::string_view text, const JsonPath& path);

/// `longest`, or the limit that a pattern implies.
[[nodiscard]] std::size_t longest_string(const FieldRules& rules) noexcept;

}  // namespace dunlin::http::detail
