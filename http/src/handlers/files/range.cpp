#include "handlers/files/range.hpp"

#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// A number too long to hold is past the end of any file.
std::optional<std::uint64_t> parse_position(std::string_view text) noexcept {
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  return parse_decimal(text).value_or(UINT64_MAX);
}

/// A size of zero if the file has none of it.
std::optional<ByteRange> parse_range(std::string_view text, std::uint64_t size) noexcept {
  if (!text.contains('-')) return std::nullopt;
  const std::string_view first_text = trim(take_until(text, '-'));
  text = trim(text);
  if (first_text.empty()) {
    const std::optional<std::uint64_t> suffix = parse_position(text);
    if (!suffix) return std::nullopt;
    return ByteRange{size - std::min(size, *suffix), std::min(size, *suffix)};
  }
  const std::optional<std::uint64_t> first = parse_position(first_text);
  const std::optional<std::uint64_t> last = text.empty() ? UINT64_MAX : parse_position(text);
  if (!first || !last || *last < *first) return std::nullopt;
  return ByteRange{*first, *first < size ? std::min(*last, size - 1) - *first + 1 : 0};
}

}  // namespace

std::optional<std::vector<ByteRange>> parse_ranges(std::string_view field, std::uint64_t size) {
  if (size == 0 || !equal_in_any_case(trim(take_until(field, '=')), "bytes")) return std::nullopt;
  std::vector<ByteRange> ranges;
  std::size_t asked = 0;
  for (std::uint64_t allowance = size; !field.empty();) {
    const std::string_view text = trim(take_until(field, ','));
    if (text.empty()) continue;
    const std::optional<ByteRange> range = parse_range(text, size);
    if (!range || ++asked > most_ranges || range->size > allowance) return std::nullopt;
    allowance -= range->size;
    if (range->size != 0) ranges.push_back(*range);
  }
  return asked != 0 ? std::optional(std::move(ranges)) : std::nullopt;
}

}  // namespace dunlin::http::detail
