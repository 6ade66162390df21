#include "metrics/sum.hpp"

#include <fmt/format.h>

#include <charconv>

#include "metrics/family.hpp"

namespace dunlin::detail {
namespace {

constexpr std::string_view help_prefix = "# HELP ";

std::string_view take_line(std::string_view& text) noexcept {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

double parse_number(std::string_view text) noexcept {
  if (text.starts_with('+')) text.remove_prefix(1);  // "+Inf"
  double number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

}  // namespace

void MetricSum::merge(std::string_view text, bool with_gauges) {
  while (text.starts_with(help_prefix)) {
    const std::string_view help = take_line(text);
    const std::string_view type = take_line(text);
    const std::string_view named = help.substr(help_prefix.size());
    Family& family = families_[std::string(named.substr(0, named.find(' ')))];
    family.heading = fmt::format("{}\n{}\n", help, type);
    while (!text.empty() && !text.starts_with('#')) {
      const std::string_view sample = take_line(text);
      if (!with_gauges && type.ends_with(" gauge")) continue;
      const std::size_t space = sample.rfind(' ');
      const auto [series, is_new] = family.totals.try_emplace(std::string(sample.substr(0, space)), 0);
      if (is_new) family.order.push_back(series->first);
      series->second += parse_number(sample.substr(space + 1));
    }
  }
}

std::string MetricSum::text() const {
  std::string out;
  for (const auto& [name, family] : families_) {
    out += family.heading;
    for (const std::string& series : family.order) {
      out += fmt::format("{} {}\n", series, format_sample_value(family.totals.at(series)));
    }
  }
  return out;
}

}  // namespace dunlin::detail
