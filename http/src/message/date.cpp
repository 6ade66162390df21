#include "message/date.hpp"

#include <dunlin/core/time.hpp>
#include <dunlin/detail/simulated.hpp>

#include <algorithm>
#include <chrono>
#include <clocale>
#include <string>

#include "core/internal/per_thread.hpp"

namespace dunlin::http::detail {

// Every file that is served needs one, and fmt or strftime would take longer than the rest of its head.
DateText format_date(std::time_t moment) {
  using namespace std::chrono;
  const sys_seconds time(seconds{moment});
  const sys_days day = floor<days>(time);
  const year_month_day date(day);
  const hh_mm_ss clock(time - day);

  DateText text{};
  char* next = text.data();
  const auto put = [&](std::string_view part) { next = std::ranges::copy(part, next).out; };
  const auto put_two_digits = [&](auto number) {
    for (const auto digit : {number / 10 % 10, number % 10}) *next++ = static_cast<char>('0' + digit);
  };
  put(std::string_view("SunMonTueWedThuFriSat").substr(3UZ * weekday(day).c_encoding(), 3));
  put(", ");
  put_two_digits(unsigned{date.day()});
  put(std::string_view(" Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ")
          .substr(4UZ * (unsigned{date.month()} - 1), 5));
  put_two_digits(int{date.year()} / 100);
  put_two_digits(int{date.year()});
  put(" ");
  put_two_digits(clock.hours().count());
  put(":");
  put_two_digits(clock.minutes().count());
  put(":");
  put_two_digits(clock.seconds().count());
  put(" GMT");
  return text;
}

namespace {
DUNLIN_THREAD_LOCAL(last_date, std::pair<std::time_t, DateText>);
}

DUNLIN_PER_THREAD void copy_current_date(char* target) {
  auto& [formatted, text] = last_date.value;
  // Its digits decide the size of an HTTP/2 frame, which a seed must repeat.
  const std::time_t second = is_simulated() ? std::chrono::system_clock::to_time_t(wall_now()) : std::time(nullptr);
  if (second != formatted) {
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
