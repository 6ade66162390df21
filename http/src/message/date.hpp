// Dates in headers (RFC 9110, section 5.6.7).
#pragma once

#include <array>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace dunlin::detail {

/// "Sun, 06 Nov 1994 08:49:37 GMT"
std::string format_date(std::time_t moment);

using DateText = std::array<char, 29>;

/// The same for the present. It is formatted once a second on each thread.
DateText current_date();

/// That form, or either of the two obsolete ones.
std::optional<std::time_t> parse_date(std::string_view text);

}  // namespace dunlin::detail
