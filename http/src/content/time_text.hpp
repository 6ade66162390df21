// Dates and times as RFC 3339 writes them, and lengths of time as Go and protobuf do.
#pragma once

#include <dunlin/detail/json_traits.hpp>

namespace dunlin::http::detail {

/// Such as `2030-01-31`.
std::string format_day(std::chrono::year_month_day day);
std::optional<std::chrono::sys_days> parse_day(std::string_view text);

/// Such as `2030-01-31T12:00:00.25Z`.
std::string format_rfc3339(SplitTime time);
/// It also takes the usual variants, such as a space for the T, or an offset without a colon. There must be an offset.
std::optional<SplitTime> parse_rfc3339(std::string_view text);

/// In seconds, such as `1.5s`.
std::string format_duration(std::chrono::duration<long double> length);
/// Such as `250ms` or `1h 30min`.
std::optional<std::chrono::duration<long double, std::nano>> parse_duration(std::string_view text);

}  // namespace dunlin::http::detail
