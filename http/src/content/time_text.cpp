#include "content/time_text.hpp"

#include <charconv>

#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// Takes a text apart from the left. After a step has failed, the results mean nothing.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) noexcept : rest_(trim(text)) {}

  int number(std::size_t digits, int most) noexcept {
    const std::string_view taken = rest_.substr(0, digits);
    rest_.remove_prefix(taken.size());
    const std::optional<unsigned> value = dunlin::detail::parse_decimal<unsigned>(taken);
    is_sound_ &= taken.size() == digits && value && std::cmp_less_equal(*value, most);
    return is_sound_ ? static_cast<int>(*value) : 0;
  }

  bool accept(std::string_view any_of) noexcept {
    if (rest_.empty() || !any_of.contains(rest_.front())) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void expect(std::string_view any_of) noexcept { is_sound_ &= accept(any_of); }

  std::chrono::sys_days day() noexcept {
    const std::chrono::year year(number(4, 9999));
    expect("-");
    const int month = number(2, 12);
    expect("-");
    const std::chrono::year_month_day date = year / month / number(2, 31);
    is_sound_ &= date.ok();
    return date;
  }

  std::chrono::nanoseconds fraction() noexcept {
    std::chrono::nanoseconds sum = 0ns;
    std::chrono::nanoseconds unit = 100ms;
    do {
      sum += number(1, 9) * std::exchange(unit, unit / 10);
    } while (!rest_.empty() && is_digit(rest_.front()));
    return sum;
  }

  std::chrono::minutes offset() noexcept {
    if (accept("Zz")) return 0min;
    if (rest_.starts_with(" +") || rest_.starts_with(" -")) accept(" ");
    const int sign = accept("-") ? -1 : 1;
    if (sign > 0) expect("+ ");  // a query turns a plus into a space
    const std::chrono::hours hours(number(2, 23));
    return sign * (hours + std::chrono::minutes(accept(":") || !rest_.empty() ? number(2, 59) : 0));
  }

  [[nodiscard]] bool has_read_all() const noexcept { return is_sound_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool is_sound_ = true;
};

std::string without_final_zeros(std::string decimal) {
  decimal.resize(decimal.find_last_not_of('0') + 1);
  if (decimal.ends_with('.')) decimal.pop_back();
  return decimal;
}

}  // namespace

std::string format_day(std::chrono::year_month_day day) {
  return fmt::format("{:04}-{:02}-{:02}", int{day.year()}, unsigned{day.month()}, unsigned{day.day()});
}

std::optional<std::chrono::sys_days> parse_day(std::string_view text) {
  TimeScanner scanner(text);
  const std::chrono::sys_days day = scanner.day();
  return scanner.has_read_all() ? std::optional(day) : std::nullopt;
}

std::string format_rfc3339(SplitTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time.seconds);
  const std::chrono::hh_mm_ss clock(time.seconds - day);
  return without_final_zeros(fmt::format("{}T{:02}:{:02}:{:02}.{:09}", format_day(day), clock.hours().count(),
                                         clock.minutes().count(), clock.seconds().count(), time.fraction.count())) +
         'Z';
}

// A leap second becomes the first second of the next minute, as it does in Unix time.
std::optional<SplitTime> parse_rfc3339(std::string_view text) {
  TimeScanner scanner(text);
  SplitTime time{scanner.day(), 0ns};
  scanner.expect("Tt ");
  time.seconds += std::chrono::hours(scanner.number(2, 23));
  scanner.expect(":");
  time.seconds += std::chrono::minutes(scanner.number(2, 59));
  if (scanner.accept(":")) {  // Java leaves out zero seconds
    time.seconds += std::chrono::seconds(scanner.number(2, 60));
    if (scanner.accept(".,")) time.fraction = scanner.fraction();
  }
  time.seconds -= scanner.offset();
  return scanner.has_read_all() ? std::optional(time) : std::nullopt;
}

std::string format_duration(std::chrono::duration<long double> length) {
  return without_final_zeros(fmt::format("{:.9f}", length.count())) + 's';
}

std::optional<std::chrono::duration<long double, std::nano>> parse_duration(std::string_view text) {
  using Unit = std::pair<std::string_view, Duration>;
  static constexpr auto units = std::to_array<Unit>({{"ns", 1ns},
                                                     {"us", 1us},
                                                     {"µs", 1us},
                                                     {"ms", 1ms},
                                                     {"s", 1s},
                                                     {"min", 1min},
                                                     {"m", 1min},
                                                     {"h", 1h},
                                                     {"d", 24h}});
  text = trim(text);
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  std::chrono::duration<long double, std::nano> sum(0);
  if (text == "0") return sum;
  do {
    const std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
    long double count = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
    text = trim(text.substr(digits.size()));
    const auto* unit = std::ranges::find_if(units, [&](const Unit& each) { return text.starts_with(each.first); });
    if (error != std::errc() || *end != '\0' || unit == units.end()) return std::nullopt;
    sum += count * unit->second;
    text = trim(text.substr(unit->first.size()));
  } while (!text.empty());
  return is_negative ? -sum : sum;
}

}  // namespace dunlin::http::detail
