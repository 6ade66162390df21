// The layouts are those of the server's `_send` functions.
#include <dunlin/postgres/detail/fields.hpp>

#include <bit>
#include <charconv>
#include <cmath>

namespace dunlin::postgres::detail {
namespace {

constexpr std::int64_t microseconds_in_day = 86'400'000'000;
constexpr std::int64_t days_before_2000 = 10'957;  // the server counts from then

/// Takes a big-endian number from the front. If the bytes run out, it gives zero.
template <std::integral T>
T take(std::string_view& bytes) noexcept {
  T number = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&number), sizeof number));
  return std::endian::native == std::endian::little ? std::byteswap(number) : number;
}

template <std::integral T>
T first(std::string_view bytes) noexcept {
  return take<T>(bytes);
}

bool is(const Field& field, Layout layout) noexcept {
  return field.layout == layout && !field.is_array;
}

std::unexpected<Error> wrong_type(const Field& field, std::string_view wanted) {
  return mismatch(fmt::format("its type is {}, which cannot be read as {}", field.type_name, wanted));
}

std::int64_t integer_of(std::string_view bytes) noexcept {
  if (bytes.size() == sizeof(std::int16_t)) return first<std::int16_t>(bytes);
  return bytes.size() == sizeof(std::int32_t) ? first<std::int32_t>(bytes) : first<std::int64_t>(bytes);
}

/// A numeric is groups of four decimal digits. `weight` is the power of 10,000 of the first group.
std::string decimal_of(std::string_view bytes) {
  constexpr std::uint16_t negative = 0x4000;
  constexpr std::uint16_t not_a_number = 0xC000;
  constexpr std::uint16_t infinity = 0xD000;
  std::ignore = take<std::uint16_t>(bytes);  // the count of groups
  const int weight = take<std::int16_t>(bytes);
  const auto sign = take<std::uint16_t>(bytes);
  const int scale = take<std::uint16_t>(bytes);
  if (sign >= not_a_number) return sign == not_a_number ? "NaN" : sign == infinity ? "Infinity" : "-Infinity";

  std::string text = sign == negative ? "-" : "";
  const auto add_group = [&](int power) {
    fmt::format_to(std::back_inserter(text), "{:04}", power <= weight ? take<std::uint16_t>(bytes) : 0);
  };
  text += fmt::to_string(weight >= 0 ? take<std::uint16_t>(bytes) : 0);
  for (int power = weight - 1; power >= 0; --power) add_group(power);
  if (scale == 0) return text;
  text += '.';
  const std::size_t end = text.size() + static_cast<std::size_t>(scale);
  for (int power = -1; text.size() < end; --power) add_group(power);
  text.resize(end);
  return text;
}

/// Without the zeros that only show its scale.
std::string shortest_decimal_of(const Field& field) {
  if (field.layout == Layout::integer) return fmt::to_string(integer_of(field.bytes));
  std::string text = decimal_of(field.bytes);
  if (text.contains('.')) text.resize(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

template <std::integral T>
Result<T> read_integer(const Field& field, T least, T most) {
  if (is(field, Layout::integer)) {
    const std::int64_t number = integer_of(field.bytes);
    if (std::cmp_greater_equal(number, least) && std::cmp_less_equal(number, most)) return static_cast<T>(number);
  } else if (is(field, Layout::numeric)) {
    const std::string text = shortest_decimal_of(field);
    T number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && *end == '\0' && number >= least && number <= most) return number;
  } else {
    return wrong_type(field, "an integer");
  }
  return mismatch(fmt::format("{:.40} is not an integer from {} to {}", shortest_decimal_of(field), least, most));
}

/// The digits of a number's text, from the first that is not zero to the last.
std::string significant_digits(std::string text) {
  text.resize(std::min(text.find('e'), text.size()));
  std::erase_if(text, [](char each) { return each == '-' || each == '.'; });
  text.erase(0, text.find_first_not_of('0'));
  text.resize(text.find_last_not_of('0') + 1);
  return text;
}

/// A decimal such as 19.99 counts as exact if the `T` would be printed with the same digits.
template <std::floating_point T>
Result<T> read_floating(const Field& field, std::string_view name) {
  std::string text;
  if (is(field, Layout::floating)) {
    if (field.bytes.size() == sizeof(float)) return std::bit_cast<float>(first<std::uint32_t>(field.bytes));
    const auto wide = std::bit_cast<double>(first<std::uint64_t>(field.bytes));
    if (std::isnan(wide) || static_cast<T>(wide) == wide) return static_cast<T>(wide);
    text = fmt::to_string(wide);
  } else if (is(field, Layout::integer) || is(field, Layout::numeric)) {
    text = shortest_decimal_of(field);
    T number = 0;
    const bool fits = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
    if (fits && (!std::isfinite(number) || significant_digits(fmt::to_string(number)) == significant_digits(text))) {
      return number;
    }
  } else {
    return wrong_type(field, name);
  }
  return mismatch(
      fmt::format("{} would round {:.40}; to allow that, cast the column to float{}", name, text, sizeof(T)));
}

Result<std::int64_t> microseconds_in(std::int64_t days, std::int64_t microseconds) {
  std::int64_t sum = 0;
  if (__builtin_mul_overflow(days, microseconds_in_day, &sum) || __builtin_add_overflow(sum, microseconds, &sum)) {
    return mismatch("the time is infinite, or out of range");
  }
  return sum;
}

Result<std::int64_t> read_timestamp(const Field& field) {
  const auto since_2000 = first<std::int64_t>(field.bytes);
  const bool is_minus_infinity = since_2000 == std::numeric_limits<std::int64_t>::min();
  return microseconds_in(is_minus_infinity ? since_2000 : days_before_2000, since_2000);
}

}  // namespace

Result<bool> read_bool(const Field& field) {
  if (!is(field, Layout::boolean)) return wrong_type(field, "a bool");
  return first<std::uint8_t>(field.bytes) != 0;
}

Result<std::int64_t> read_signed(const Field& field, std::int64_t least, std::int64_t most) {
  return read_integer(field, least, most);
}

Result<std::uint64_t> read_unsigned(const Field& field, std::uint64_t most) {
  return read_integer<std::uint64_t>(field, 0, most);
}

Result<double> read_double(const Field& field) {
  return read_floating<double>(field, "a double");
}

Result<float> read_float(const Field& field) {
  return read_floating<float>(field, "a float");
}

Result<Numeric> read_numeric(const Field& field) {
  if (is(field, Layout::integer)) return Numeric{shortest_decimal_of(field)};
  if (!is(field, Layout::numeric)) return wrong_type(field, "a postgres::Numeric");
  return Numeric{decimal_of(field.bytes)};
}

Result<std::string> read_string(const Field& field) {
  if (is(field, Layout::text) || is(field, Layout::bytea)) return std::string(field.bytes);
  if (is(field, Layout::jsonb) && field.bytes.starts_with('\1'))
    return std::string(field.bytes.substr(1));  // a version
  if (is(field, Layout::numeric)) return decimal_of(field.bytes);
  if (is(field, Layout::uuid)) return read_uuid(field)->to_string();
  return wrong_type(field, "a std::string unless you cast it to text");
}

Result<std::string_view> read_label(const Field& field) {
  if (!is(field, Layout::text)) return wrong_type(field, "an enum");
  return field.bytes;
}

Result<std::string_view> read_bytes(const Field& field) {
  if (!is(field, Layout::bytea)) return wrong_type(field, "bytes");
  return field.bytes;
}

Result<Uuid> read_uuid(const Field& field) {
  if (!is(field, Layout::uuid)) return wrong_type(field, "a postgres::Uuid");
  Uuid uuid;
  field.bytes.copy(reinterpret_cast<char*>(uuid.bytes.data()), uuid.bytes.size());
  return uuid;
}

Result<std::vector<Field>> read_elements(const Field& field) {
  if (!field.is_array) return wrong_type(field, "an array");
  std::string_view rest = field.bytes;
  const auto dimensions = take<std::int32_t>(rest);
  if (dimensions > 1) return mismatch(fmt::format("the array has {} dimensions, and only one can be read", dimensions));
  constexpr std::size_t rest_of_header = 16;  // whether it has NULLs, the elements' type, the length, the first index
  rest.remove_prefix(std::min(rest_of_header, rest.size()));

  const std::string_view element_type = field.type_name.substr(0, field.type_name.rfind("[]"));
  std::vector<Field> elements;
  while (!rest.empty()) {
    const auto size = take<std::int32_t>(rest);
    const std::string_view bytes = rest.substr(0, static_cast<std::size_t>(std::max(size, 0)));
    elements.push_back({element_type, field.layout, /*is_array=*/false, /*is_null=*/size < 0, bytes});
    rest.remove_prefix(bytes.size());
  }
  return elements;
}

Result<std::int64_t> read_moment(const Field& field) {
  if (is(field, Layout::timestamptz)) return read_timestamp(field);
  if (is(field, Layout::timestamp)) return wrong_type(field, "a sys_time: use std::chrono::local_time, or timestamptz");
  return wrong_type(field, "a std::chrono::sys_time");
}

Result<std::int64_t> read_local_moment(const Field& field) {
  if (!is(field, Layout::timestamp)) return wrong_type(field, "a std::chrono::local_time");
  return read_timestamp(field);
}

Result<std::int64_t> read_date(const Field& field) {
  if (!is(field, Layout::date)) return wrong_type(field, "a date");
  return microseconds_in(first<std::int32_t>(field.bytes) + days_before_2000, 0);
}

Result<std::int64_t> read_interval(const Field& field) {
  if (!is(field, Layout::interval) && !is(field, Layout::time)) return wrong_type(field, "a std::chrono::duration");
  std::string_view rest = field.bytes;
  const auto microseconds = take<std::int64_t>(rest);
  const auto days = take<std::int32_t>(rest);
  if (take<std::int32_t>(rest) != 0) return mismatch("the interval has months, which have no fixed length");
  return microseconds_in(days, microseconds);
}

}  // namespace dunlin::postgres::detail
