#include "parameters.hpp"

#include "hex.hpp"

namespace dunlin::postgres::detail {
namespace {

/// The server has no year zero, and calls it 1 BC. It reads this order of fields whatever its DateStyle.
std::string dated(std::chrono::year_month_day date, std::string_view time) {
  const int year = static_cast<int>(date.year());
  return fmt::format("{:04}-{:02}-{:02}{}{}", year > 0 ? year : 1 - year, static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()), time, year > 0 ? "" : " BC");
}

std::string clock_text(std::chrono::microseconds length) {
  const std::chrono::hh_mm_ss time(length);
  return fmt::format("{}{:02}:{:02}:{:02}.{:06}", time.is_negative() ? "-" : "", time.hours().count(),
                     time.minutes().count(), time.seconds().count(), time.subseconds().count());
}

}  // namespace

// Without its point, 2.0 could be taken for an integer, and `7 / $1` would give 3.
Parameter floating_parameter(std::string text) {
  if (text.ends_with("nan")) text = "NaN";
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return {Parameter::Form::literal, std::move(text)};
}

Parameter moment_parameter(std::chrono::microseconds since_epoch, std::string_view zone) {
  const auto days = std::chrono::floor<std::chrono::days>(since_epoch);
  const std::string time = fmt::format(" {}{}", clock_text(since_epoch - days), zone);
  return {Parameter::Form::literal, dated(std::chrono::sys_days(days), time)};
}

Parameter date_parameter(std::chrono::year_month_day date) {
  if (!date.ok()) return {Parameter::Form::refused, "there is no such date"};
  return {Parameter::Form::literal, dated(date, "")};
}

Parameter interval_parameter(std::chrono::microseconds length) {
  return {Parameter::Form::literal, clock_text(length)};
}

void append_element(Parameter& array, const Parameter& element) {
  using enum Parameter::Form;
  if (element.form == refused) array = element;
  if (array.form == refused) return;
  if (element.form == string && !suits_any_type(element.value)) array.form = strings;

  std::string& text = array.value;
  text.pop_back();
  if (text.size() > 1) text += ',';
  if (element.form == null) {
    text += "NULL";
  } else if (element.form == bytes) {
    text.append(R"("\\x)").append(to_hex(element.value)).append("\"");
  } else {
    text += '"';
    for (const char each : element.value) {
      if (each == '"' || each == '\\') text += '\\';
      text += each;
    }
    text += '"';
  }
  text += '}';
}

}  // namespace dunlin::postgres::detail
