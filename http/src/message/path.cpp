#include "message/path.hpp"

#include <algorithm>

#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// Every reading also drops empty segments and ".".
enum Habit : unsigned {
  splits_at_encoded_slash = 1,
  splits_at_backslash = 2,
  drops_after_semicolon = 4,
  all_habits = 7,
};

/// One byte of a path, and how it was written.
struct Letter {
  /// Takes the first of `path`.
  explicit Letter(std::string_view& path) noexcept {
    const std::optional<char> escaped = path.front() == '%' ? leading_escape(path) : std::nullopt;
    value = escaped.value_or(path.front());
    spelling = path.substr(0, escaped ? 3 : 1);
    path.remove_prefix(spelling.size());
  }

  [[nodiscard]] bool splits(unsigned habits) const noexcept {
    if (value == '/') return spelling == "/" || (habits & splits_at_encoded_slash) != 0;
    return value == '\\' && (habits & splits_at_backslash) != 0;
  }

  char value;
  std::string_view spelling;
};

bool has_one_reading(std::string_view path) noexcept {
  for (char previous = 0; !path.empty();) {
    const Letter letter(path);
    const bool is_odd_slash = letter.value == '/' && letter.spelling != "/";
    const bool is_odd_start = previous == '/' && (letter.value == '/' || letter.value == '.');
    if (is_odd_slash || is_odd_start || letter.value == '\\' || letter.value == ';') return false;
    previous = letter.value;
  }
  return true;
}

/// Returns what comes before the next separator, less what the reading drops, and leaves in `path` what comes after.
std::string_view take_segment_as(unsigned habits, std::string_view& path) noexcept {
  const char* const start = path.data();
  std::size_t size = 0;
  for (bool is_dropping = false; !path.empty();) {
    const Letter letter(path);
    if (letter.splits(habits)) break;
    is_dropping |= letter.value == ';' && (habits & drops_after_semicolon) != 0;
    if (!is_dropping) size += letter.spelling.size();
  }
  return {start, size};
}

bool is_dots(std::string_view segment, std::size_t count) noexcept {
  for (; count != 0; --count) {
    if (segment.empty() || Letter(segment).value != '.') return false;
  }
  return segment.empty();
}

}  // namespace

bool climbs(std::string_view path) noexcept {
  if (!path.contains('%') && !path.contains("..")) return false;
  while (!path.empty()) {
    if (is_dots(take_segment_as(all_habits, path), 2)) return true;
  }
  return false;
}

std::vector<std::string> other_readings(std::string_view path, std::size_t fixed) {
  std::vector<std::string> readings;
  if (has_one_reading(path)) return readings;

  const auto read_after = [&](std::string_view start) {
    for (unsigned habits = 0; habits <= all_habits; ++habits) {
      std::string reading(start);
      for (std::string_view rest = path.substr(start.size()); !rest.empty();) {
        const std::string_view segment = take_segment_as(habits, rest);
        if (!segment.empty() && !is_dots(segment, 1)) reading.append("/").append(segment);
      }
      if (std::ranges::count(readings, reading) == 0) readings.push_back(std::move(reading));
    }
  };
  read_after("");

  std::string_view rest = path;
  for (std::size_t i = 0; i < fixed; ++i) take_segment(rest);
  if (fixed != 0) read_after({path.begin(), rest.begin()});
  return readings;
}

}  // namespace dunlin::http::detail
