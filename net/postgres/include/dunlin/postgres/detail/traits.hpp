// How the client sorts C++ types.
#pragma once

#include <dunlin/postgres/types.hpp>

#include <boost/describe.hpp>
#include <boost/mp11.hpp>
#include <chrono>
#include <concepts>
#include <optional>
#include <ranges>
#include <tuple>

namespace dunlin::postgres::detail {

template <class T, class... Any>
concept OneOf = (std::same_as<T, Any> || ...);

template <class T>
concept Optional = boost::mp11::mp_similar<T, std::optional<int>>::value;

template <class T>
concept Converted = requires(const T& value) { Converter<T>::to_sql(value); };

template <Converted T>
using Stored = std::remove_cvref_t<decltype(Converter<T>::to_sql(std::declval<const T&>()))>;

template <class T>
concept Integer = std::integral<T> && !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

template <class T>
concept Binary = std::ranges::contiguous_range<T> && OneOf<std::ranges::range_value_t<T>, std::byte, unsigned char>;

template <class T>
concept Interval = boost::mp11::mp_similar<T, std::chrono::seconds>::value;

template <class T>
concept Moment = std::same_as<T, std::chrono::sys_time<typename T::duration>>;

template <class T>
concept LocalMoment = std::same_as<T, std::chrono::local_time<typename T::duration>>;

template <class T>
concept NamedEnum = boost::describe::has_describe_enumerators<T>::value;

/// A row whose columns are found by name.
template <class T>
concept Struct = boost::describe::has_describe_members<T>::value && !Converted<T>;

/// A row whose columns are found by position.
template <class T>
concept Tuple = requires { std::tuple_size<T>::value; } && !std::ranges::range<T> && !Converted<T>;

template <Struct T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <Struct T>
inline constexpr auto member_names = []<template <class...> class List, class... Member>(List<Member...>) {
  return std::array<std::string_view, sizeof...(Member)>{Member::name...};
}(Members<T>());

/// A tuple of references to the values in a row. A scalar is a row of one.
template <class Row>
auto values_of(Row& row) {
  using Plain = std::remove_const_t<Row>;
  if constexpr (Struct<Plain>) {
    return [&]<template <class...> class List, class... Member>(List<Member...>) {
      return std::tie(row.*Member::pointer...);
    }(Members<Plain>());
  } else if constexpr (Tuple<Plain>) {
    return std::apply([](auto&... each) { return std::tie(each...); }, row);
  } else {
    return std::tie(row);
  }
}

/// A call of this is an error that says what to write.
template <class T>
void has_no_sql_form() {
  constexpr bool is_result = dunlin::detail::is_result<T>;
  constexpr bool is_view = OneOf<T, std::string_view, const char*>;
  static_assert(!is_result, "this is a Result: take its value first, with DUNLIN_TRY");
  static_assert(!is_view, "a view of a column would dangle: use std::string");
  static_assert(!std::is_enum_v<T>, "add BOOST_DESCRIBE_ENUM(Name, first, second) after this enum, in its namespace");
  static_assert(!Struct<T>, "a struct is a row, and not a value: pass its members, or use postgres::Json<T>");
  static_assert(is_result || is_view || std::is_enum_v<T> || Struct<T>,
                "PostgreSQL has no form for this type: for a row, add BOOST_DESCRIBE_STRUCT(Name, (), (first, second)) "
                "after it; for a value, specialize postgres::Converter; for JSON, include <dunlin/postgres/json.hpp>");
}

}  // namespace dunlin::postgres::detail
