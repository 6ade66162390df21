// Finds the part of a type that has no JSON form, and says so more plainly than Boost would.
#pragma once

#include <dunlin/core/result.hpp>

#include <boost/describe.hpp>
#include <boost/json/value_from.hpp>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace dunlin::http::detail {

template <class T>
concept WritesItself =
    requires(boost::json::value& out, const T& value) { tag_invoke(boost::json::value_from_tag(), out, value); };

template <class Pointer>
struct MemberType;
template <class Member, class Struct>
struct MemberType<Member Struct::*> : std::type_identity<Member> {};

/// Using it is an error that says what to write.
template <class T>
struct NoJsonForm : std::false_type {
  static constexpr bool is_result = dunlin::detail::is_result<T>;
  static constexpr bool is_described = boost::describe::has_describe_members<T>::value;
  static_assert(!is_result, "this is a Result: take its value first, as in json(DUNLIN_TRY(result))");
  static_assert(!std::is_enum_v<T>,
                "this enum has no JSON form: add BOOST_DESCRIBE_ENUM(Name, first, second) after it, in its namespace");
  static_assert(!is_described, "Boost cannot write a struct that has a base or a private member: give it a tag_invoke");
  static_assert(
      is_result || std::is_enum_v<T> || is_described,
      "this type has no JSON form: add BOOST_DESCRIBE_STRUCT(Name, (), (first, second)) after it, in its namespace");
};

/// `Outer` are the types that contain this one. They end the search in a type that contains itself.
template <class T, class... Outer>
constexpr bool check_writable() {
  if constexpr ((std::is_same_v<T, Outer> || ...)) {
    return true;
  } else if constexpr (boost::mp11::mp_similar<T, std::optional<int>>::value) {
    return check_writable<std::remove_cv_t<typename T::value_type>, T, Outer...>();
  } else if constexpr (boost::mp11::mp_similar<T, std::pair<int, int>>::value && !WritesItself<T>) {
    return check_writable<std::remove_cvref_t<typename T::second_type>, T, Outer...>();
  } else if constexpr (WritesItself<T>) {
    return true;
  } else if constexpr (dunlin::detail::is_result<T> || !boost::json::has_value_from<T>::value) {
    return NoJsonForm<T>::value;
  } else if constexpr (std::ranges::range<T>) {
    return check_writable<std::ranges::range_value_t<T>, T, Outer...>();
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    return []<template <class...> class List, class... Members>(List<Members...>) {
      return (check_writable<std::remove_cv_t<typename MemberType<std::remove_cv_t<decltype(Members::pointer)>>::type>,
                             T, Outer...>() &&
              ...);
    }(boost::describe::describe_members<T, boost::describe::mod_public>());
  } else {
    return true;
  }
}

}  // namespace dunlin::http::detail
