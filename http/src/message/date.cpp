#include "message/date.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <clocale>

#include "core/internal/per_thread.hpp"

namespace dunlin::http::detail {

// fmt uses the C locale's names whatever the program has set, which strftime does not.
DateText format_date(std::time_t moment) {
  DateText text{};
  fmt::format_to_n(text.data(), text.size(), "{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(moment));
  return text;
}

namespace {
DUNLIN_THREAD_LOCAL(last_date, std::pair<std::time_t, DateText>);
}

DUNLIN_PER_THREAD void copy_current_date(char* target) {
  auto& [formatted, text] = last_date.value;
  if (const std::time_t second = std::time(nullptr); second != formatted) {
    text = format_date(second);
    formatted = second;
  }
  std::ranges::copy(text, target);
}

std::optional<std::time_t> parse_date(std::string_view text) {
  static const locale_t c_locale = newlocale(LC_TIME_MASK, "C", nullptr);
  const std::string terminated(text);
  for (const char* format : {"%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y"}) {
    std::tm fields{};
    if (strptime_l(terminated.c_str(), format, &fields, c_locale) != nullptr) return timegm(&fields);
  }
  return std::nullopt;
}

}  // namespace dunlin::http::detail
