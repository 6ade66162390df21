// The values in a result as C++ values. Each conversion is exact, or fails.
//
// Results come in the binary format. Unlike text, it does not depend on settings such as DateStyle, or
// extra_float_digits, which can round in silence.
#pragma once

#include <dunlin/postgres/detail/traits.hpp>

namespace dunlin::postgres::detail {

/// How a value is laid out.
enum class Layout : std::uint8_t {
  unknown,
  boolean,
  integer,
  floating,
  numeric,
  text,
  jsonb,
  bytea,
  uuid,
  date,
  time,
  timestamp,
  timestamptz,
  interval,
};

struct ColumnType {
  std::string name;
  Layout layout = Layout::unknown;  // of the elements, in an array
  bool is_array = false;
  bool may_trim = false;  // it may drop the end of a text, as `name` and `character` do
};

struct Field {
  std::string_view type_name;
  Layout layout;
  bool is_array;
  bool is_null;
  std::string_view bytes;
};

std::unexpected<Error> mismatch(std::string why);

Result<bool> read_bool(const Field& field);
Result<std::int64_t> read_signed(const Field& field, std::int64_t least, std::int64_t most);
Result<std::uint64_t> read_unsigned(const Field& field, std::uint64_t most);
Result<double> read_double(const Field& field);
Result<float> read_float(const Field& field);
Result<Numeric> read_numeric(const Field& field);
Result<std::string> read_string(const Field& field);
Result<std::string_view> read_label(const Field& field);
Result<std::string_view> read_bytes(const Field& field);
Result<Uuid> read_uuid(const Field& field);
Result<std::vector<Field>> read_elements(const Field& field);

// These give microseconds, and the first three count from 1970.
Result<std::int64_t> read_moment(const Field& field);
Result<std::int64_t> read_local_moment(const Field& field);
Result<std::int64_t> read_date(const Field& field);
Result<std::int64_t> read_interval(const Field& field);

template <Interval Time>
Result<Time> exactly(const Result<std::int64_t>& microseconds) {
  using Scale = std::ratio_divide<std::micro, typename Time::period>;
  if (!microseconds) return fail(microseconds.error());
  if constexpr (std::floating_point<typename Time::rep>) {
    return Time(std::chrono::microseconds(*microseconds));
  } else {
    if (*microseconds % Scale::den != 0) return mismatch("the time is finer than the C++ type can hold");
    typename Time::rep count = 0;
    if (__builtin_mul_overflow(*microseconds / Scale::den, Scale::num, &count)) {
      return mismatch("the time is out of the C++ type's range");
    }
    return Time(count);
  }
}

template <class T, class Read>
Result<> assign(T& out, Result<Read> read) {
  if (!read) return fail(read.error());
  out = static_cast<T>(*std::move(read));
  return {};
}

template <class T>
Result<> read_field(const Field& field, T& out);

template <class T>
Result<> read_array(const Field& field, T& out) {
  const std::vector<Field> elements = DUNLIN_TRY(read_elements(field));
  out.clear();
  for (const Field& each : elements) {
    typename T::value_type element{};
    DUNLIN_TRY(read_field(each, element));
    out.insert(out.end(), std::move(element));
  }
  return {};
}

template <class T>
Result<> read_value(const Field& field, T& out) {
  using namespace std::chrono;
  if constexpr (std::same_as<T, bool>) {
    return assign(out, read_bool(field));
  } else if constexpr (Integer<T> && std::is_signed_v<T>) {
    return assign(out, read_signed(field, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (Integer<T>) {
    return assign(out, read_unsigned(field, std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, float>) {
    return assign(out, read_float(field));
  } else if constexpr (std::same_as<T, double>) {
    return assign(out, read_double(field));
  } else if constexpr (std::same_as<T, std::string>) {
    return assign(out, read_string(field));
  } else if constexpr (OneOf<T, Bytes, std::vector<unsigned char>>) {
    const std::string_view bytes = DUNLIN_TRY(read_bytes(field));
    const auto* first = reinterpret_cast<const typename T::value_type*>(bytes.data());
    out.assign(first, first + bytes.size());
    return {};
  } else if constexpr (std::same_as<T, Numeric>) {
    return assign(out, read_numeric(field));
  } else if constexpr (std::same_as<T, Uuid>) {
    return assign(out, read_uuid(field));
  } else if constexpr (std::same_as<T, sys_days>) {
    return assign(out, exactly<days>(read_date(field)));
  } else if constexpr (std::same_as<T, year_month_day>) {
    const days since_epoch = DUNLIN_TRY(exactly<days>(read_date(field)));
    const sys_days day(since_epoch);
    out = day;
    if (sys_days(out) != day) return mismatch("the date is out of the C++ type's range");
    return {};
  } else if constexpr (Moment<T>) {
    return assign(out, exactly<typename T::duration>(read_moment(field)));
  } else if constexpr (LocalMoment<T>) {
    return assign(out, exactly<typename T::duration>(read_local_moment(field)));
  } else if constexpr (Interval<T>) {
    return assign(out, exactly<T>(read_interval(field)));
  } else if constexpr (NamedEnum<T>) {
    const std::string label(DUNLIN_TRY(read_label(field)));
    if (boost::describe::enum_from_string(label.c_str(), out)) return {};
    return mismatch(fmt::format("the C++ enum has no {:?}", label));
  } else if constexpr (requires(typename T::value_type element) { out.insert(out.end(), std::move(element)); }) {
    return read_array(field, out);
  } else {
    has_no_sql_form<T>();
    return {};
  }
}

template <class T>
Result<> read_field(const Field& field, T& out) {
  if constexpr (Converted<T>) {
    Stored<T> stored{};
    DUNLIN_TRY(read_field(field, stored));
    return assign(out, Result<T>(Converter<T>::from_sql(std::move(stored))));
  } else if constexpr (Optional<T>) {
    if (!field.is_null) return read_field(field, out.emplace());
    out.reset();
    return {};
  } else {
    if (field.is_null) return mismatch("a value is NULL, which only a std::optional can hold");
    return read_value(field, out);
  }
}

}  // namespace dunlin::postgres::detail
