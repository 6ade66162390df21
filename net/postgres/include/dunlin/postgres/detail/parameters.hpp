// C++ values as a statement's parameters.
//
// A parameter behaves as its literal would in SQL. An integer, a bool and bytes have a type of their own. Everything
// else is text, which the server reads as the type that the statement needs there. Declaring those types too would let
// the server cast in silence: 1.5 to an integer's 2, or a moment to the wall clock of the session's time zone.
#pragma once

#include <dunlin/postgres/detail/traits.hpp>

#include <span>
#include <utility>

namespace dunlin::postgres::detail {

enum class TypeId : unsigned {
  inferred = 0,
  boolean = 16,
  bytea = 17,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  numeric = 1700
};

struct Parameter {
  enum class Form : std::uint8_t {
    null,
    literal,  // text that the client has written
    string,   // the user's text, which may be meant for a bytea
    strings,  // an array's literal that holds the user's text
    bytes,
    refused,  // `value` says why
  };

  Form form = Form::null;
  std::string value = {};
  TypeId type = TypeId::inferred;
};

Parameter floating_parameter(std::string text);
Parameter moment_parameter(std::chrono::microseconds since_epoch, std::string_view zone);
Parameter date_parameter(std::chrono::year_month_day date);
Parameter interval_parameter(std::chrono::microseconds length);
void append_element(Parameter& array, const Parameter& element);

template <class T>
constexpr TypeId declared_type() {
  if constexpr (Converted<T>) {
    return declared_type<Stored<T>>();
  } else if constexpr (Integer<T>) {
    constexpr int bits = std::numeric_limits<T>::digits;
    return bits < 16 ? TypeId::int2 : bits < 32 ? TypeId::int4 : TypeId::int8;
  } else {
    return std::same_as<T, bool> ? TypeId::boolean : Binary<T> ? TypeId::bytea : TypeId::inferred;
  }
}

/// Calls `make` with `time` in microseconds, which is all that the server keeps.
template <Interval Time>
Parameter time_parameter(Time time, auto make) {
  constexpr std::chrono::duration<double> limit = std::chrono::years(30'000);
  if (const std::chrono::duration<double> rough = time; !(rough > -limit && rough < limit)) {
    return {Parameter::Form::refused, "the time is out of range"};
  }
  return make(std::chrono::floor<std::chrono::microseconds>(time));
}

template <NamedEnum T>
Parameter enum_parameter(T value) {
  const char* name = boost::describe::enum_to_string(value, nullptr);
  if (name != nullptr) return {Parameter::Form::literal, name};
  return {Parameter::Form::refused, fmt::format("the enum has no name for {}", +std::to_underlying(value))};
}

template <class T>
Parameter to_parameter(const T& value) {
  using enum Parameter::Form;
  if constexpr (Converted<T>) {
    return to_parameter(Converter<T>::to_sql(value));
  } else if constexpr (Optional<T>) {
    return value ? to_parameter(*value) : Parameter{.type = declared_type<typename T::value_type>()};
  } else if constexpr (OneOf<T, std::nullopt_t, std::nullptr_t>) {
    return {};
  } else if constexpr (std::same_as<T, bool>) {
    return {literal, value ? "t" : "f", TypeId::boolean};
  } else if constexpr (Integer<T>) {
    return {literal, fmt::to_string(+value), std::in_range<std::int64_t>(value) ? declared_type<T>() : TypeId::numeric};
  } else if constexpr (std::floating_point<T>) {
    return floating_parameter(fmt::to_string(value));
  } else if constexpr (OneOf<T, const char*, char*>) {
    return value != nullptr ? Parameter{string, value} : Parameter();
  } else if constexpr (std::convertible_to<const T&, std::string_view>) {
    return {string, std::string(std::string_view(value))};
  } else if constexpr (Binary<T>) {
    return {bytes, {reinterpret_cast<const char*>(std::ranges::data(value)), std::ranges::size(value)}, TypeId::bytea};
  } else if constexpr (std::same_as<T, Numeric>) {
    return {string, value.text};
  } else if constexpr (std::same_as<T, Uuid>) {
    return {literal, value.to_string()};
  } else if constexpr (std::same_as<T, std::chrono::year_month_day>) {
    return date_parameter(value);
  } else if constexpr (Moment<T> || LocalMoment<T>) {
    return time_parameter(value.time_since_epoch(),
                          [](auto time) { return moment_parameter(time, Moment<T> ? "+00" : ""); });
  } else if constexpr (Interval<T>) {
    return time_parameter(value, interval_parameter);
  } else if constexpr (NamedEnum<T>) {
    return enum_parameter(value);
  } else if constexpr (std::ranges::input_range<const T>) {
    using Element = std::ranges::range_value_t<const T>;
    static_assert(!std::ranges::range<Element> || Binary<Element> || Converted<Element> ||
                      std::convertible_to<Element, std::string_view>,
                  "an array may have only one dimension");
    Parameter array{literal, "{}"};
    for (const auto& element : value) append_element(array, to_parameter<Element>(element));
    return array;
  } else {
    has_no_sql_form<T>();
    return {};
  }
}

template <class... Values>
std::array<Parameter, sizeof...(Values)> to_parameters(const Values&... values) {
  return {to_parameter(values)...};
}

}  // namespace dunlin::postgres::detail
