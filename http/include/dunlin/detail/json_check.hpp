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

/// A call of this is an error that says what to write.
template <class T>
[[noreturn]] void has_no_json_form() {
  constexpr bool is_result = dunlin::detail::is_result<T>;
  constexpr bool is_described = boost::describe::has_describe_members<T>::value;
  static_assert(!is_result, "this is a Result: take its value first, as in json(DUNLIN_TRY(result))");
  static_assert(!std::is_enum_v<T>,
                "this enum has no JSON form: add BOOST_DESCRIBE_ENUM(Name, first, second) after it, in its namespace");
  static_assert(!is_described, "Boost cannot write a struct that has a base or a private member: give it a tag_invoke");
  static_assert(
      is_result || std::is_enum_v<T> || is_described,
      "this type has no JSON form: add BOOST_DESCRIBE_STRUCT(Name, (), (first, second)) after it, in its namespace");
  std::unreachable();
}

template <class T, class... Outer>
auto find_unwritable();

/// The first part of `T` that Boost cannot write, or void. `Outer` are the types that contain `T`. They end the search
/// in a type that contains itself.
template <class T, class... Outer>
using Unwritable = typename decltype(find_unwritable<std::remove_cvref_t<T>, Outer...>())::type;

template <class... Outer, template <class...> class List, class... Members>
auto find_unwritable_member(List<Members...> /*members*/) {
  using namespace boost::mp11;
  using Found =
      mp_list<Unwritable<typename MemberType<std::remove_cv_t<decltype(Members::pointer)>>::type, Outer...>...>;
  return std::type_identity<mp_front<mp_push_back<mp_remove<Found, void>, void>>>();
}

template <class T, class... Outer>
auto find_unwritable() {
  constexpr bool is_optional = boost::mp11::mp_similar<T, std::optional<int>>::value;
  constexpr bool is_settled = (std::is_same_v<T, Outer> || ...) || (WritesItself<T> && !is_optional);
  if constexpr (is_settled) {  // NOLINT(bugprone-branch-clone): this case must come first
    return std::type_identity<void>();
  } else if constexpr (is_optional) {
    return std::type_identity<Unwritable<typename T::value_type, T, Outer...>>();
  } else if constexpr (boost::mp11::mp_similar<T, std::pair<int, int>>::value) {
    return std::type_identity<Unwritable<typename T::second_type, T, Outer...>>();
  } else if constexpr (dunlin::detail::is_result<T> || !boost::json::has_value_from<T>::value) {
    return std::type_identity<T>();
  } else if constexpr (std::ranges::range<T>) {
    return std::type_identity<Unwritable<std::ranges::range_value_t<T>, T, Outer...>>();
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    return find_unwritable_member<T, Outer...>(boost::describe::describe_members<T, boost::describe::mod_public>());
  } else {
    return std::type_identity<void>();
  }
}

}  // namespace dunlin::http::detail
