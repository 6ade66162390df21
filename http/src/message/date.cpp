#include "message/date.hpp"

#include <dunlin/detail/per_thread.hpp>

#include <fmt/chrono.h>

#include <clocale>

namespace dunlin::detail {

// fmt uses the C locale's names whatever the program has set, which strftime does not.
std::string format_date(std::time_t moment) {
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(moment));
}

DUNLIN_PER_THREAD DateText current_date() {
  thread_local std::time_t formatted = 0;
  thread_local DateText text;
  if (const std::time_t second = std::time(nullptr); second != formatted) {
    format_date(second).copy(text.data(), text.size());
    formatted = second;
  }
  return text;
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

}  // namespace dunlin::detail
