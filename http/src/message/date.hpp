// Dates in headers (RFC 9110, section 5.6.7).
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <array>
#include <ctime>
#include <optional>
#include <string_view>

namespace dunlin::http::detail {

using DateText = std::array<char, 29>;

/// "Sun, 06 Nov 1994 08:49:37 GMT"
DateText format_date(std::time_t moment);

/// The same for the present. It is formatted once a second on each thread.
void copy_current_date(char* target);

inline DateText current_date() {
  DateText text;
  copy_current_date(text.data());
  return text;
}

/// That form, or either of the two obsolete ones.
std::optional<std::time_t> parse_date(std::string_view text);

}  // namespace dunlin::http::detail
