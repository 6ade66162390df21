// Header values of the form `value; name=token; name="quoted"` (RFC 9110, section 5.6.6).
#pragma once

#include <dunlin/http/headers.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "message/syntax.hpp"

namespace dunlin::http::detail {

constexpr std::string_view without_parameters(std::string_view field) noexcept {
  return trim(take_until(field, ';'));
}

/// The first of that name, in any case, unquoted.
std::optional<std::string> find_parameter(std::string_view field, std::string_view name);

/// Whether the request's Accept-Encoding allows `coding`.
bool accepts_coding(const http::Headers& request, std::string_view coding);

}  // namespace dunlin::http::detail
