// How reading, writing and schemas sort C++ types.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/secret.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <boost/describe.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>
#include <boost/mp11/algorithm.hpp>
#include <chrono>
#include <optional>
#include <ranges>
#include <variant>

namespace dunlin::http::detail {

template <class T, class... Any>
concept OneOf = (std::same_as<T, Any> || ...);

template <class T>
concept JsonOptional = boost::mp11::mp_similar<T, std::optional<int>>::value;

/// Missing, null or a value.
template <class T>
concept JsonPatch = JsonOptional<T> && JsonOptional<typename T::value_type>;

template <class T>
struct WithoutOptional : std::type_identity<T> {};
template <class T>
struct WithoutOptional<std::optional<T>> : WithoutOptional<T> {};
template <class T>
using Present = typename WithoutOptional<std::remove_cvref_t<T>>::type;

template <class T>
concept JsonVariant = boost::mp11::mp_similar<T, std::variant<int>>::value;

// Boost has conversions of its own for optional and variant. These arguments keep a call from finding those.
struct ForeignTag {
  operator boost::json::value_from_tag() const;
};
template <class T>
struct ForeignTryTag {
  operator boost::json::try_value_to_tag<T>() const;
};
struct ForeignValue {
  operator boost::json::value&() const;
};

template <class T>
concept WritesItself = requires(const T& value) { tag_invoke(ForeignTag(), ForeignValue(), value); } ||
                       (!JsonOptional<T> && !JsonVariant<T> && requires(boost::json::value& out, const T& value) {
                         tag_invoke(boost::json::value_from_tag(), out, value);
                       });

template <class T>
concept ReadsItself =
    requires(const boost::json::value& value) { tag_invoke(boost::json::value_to_tag<T>(), value); } ||
    requires { tag_invoke(ForeignTryTag<T>(), ForeignValue()); } ||
    (!JsonOptional<T> && !JsonVariant<T> && !OneOf<T, std::monostate> &&
     requires(const boost::json::value& value) { tag_invoke(boost::json::try_value_to_tag<T>(), value); });

template <class T>
concept BoostJson = OneOf<T, boost::json::value, boost::json::object, boost::json::array, boost::json::string>;

/// A struct that stands for its member `value`.
template <class T>
concept JsonWrapper = requires { typename T::JsonValue; };

template <class T>
concept JsonNull = OneOf<T, std::nullptr_t, std::monostate, std::nullopt_t>;

template <class T>
concept JsonNumber = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

template <class T>
concept FilePath = requires(const T& path) { path.native().c_str(); };

template <class T>
concept JsonString =
    !JsonNull<T> && (std::convertible_to<const T&, std::string_view> || FilePath<T> || std::same_as<T, Secret>);

template <class T>
concept JsonDate = OneOf<T, std::chrono::sys_days, std::chrono::year_month_day>;

template <class T>
concept JsonMoment = std::same_as<T, std::chrono::sys_time<typename T::duration>> && !JsonDate<T>;

template <class T>
concept JsonDuration = boost::mp11::mp_similar<T, std::chrono::seconds>::value;

template <class T>
concept JsonEnum = boost::describe::has_describe_enumerators<T>::value;

template <class T>
concept JsonStruct = boost::describe::has_describe_members<T>::value;

template <class T>
concept JsonKey = std::is_arithmetic_v<T> || JsonString<T> || JsonEnum<T> || JsonDate<T> || JsonMoment<T> ||
                  WritesItself<T> || ReadsItself<T>;

/// Any other map is an array of pairs.
template <class T>
concept JsonMap = JsonKey<typename T::key_type> && requires(T map, typename T::key_type key) { map[key]; };

/// A pair, a tuple or a std::array.
template <class T>
concept JsonTuple = requires { std::tuple_size<T>::value; };  // NOLINT(modernize-type-traits): that would not compile

template <class T>
concept JsonList = std::ranges::input_range<const T> && !JsonString<T> && !JsonMap<T> && !BoostJson<T>;

template <class T>
using MembersOf = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <class Pointer>
struct MemberPointer;
template <class Member, class Struct>
struct MemberPointer<Member Struct::* const> {
  using Type = std::remove_cv_t<Member>;
};
template <class Member>
using TypeOfMember = typename MemberPointer<decltype(Member::pointer)>::Type;

/// A time as it is written: whole seconds since 1970, and the rest.
struct SplitTime {
  std::chrono::sys_seconds seconds;
  std::chrono::nanoseconds fraction;
};

/// A call of this is an error that says what to write, more plainly than Boost would.
template <class T>
[[noreturn]] void has_no_json_form() {
  constexpr bool is_result = dunlin::detail::is_result<T>;
  static_assert(!is_result, "this is a Result: take its value first, as in json(DUNLIN_TRY(result))");
  static_assert(!std::is_enum_v<T>,
                "this enum has no JSON form: add BOOST_DESCRIBE_ENUM(Name, first, second) after it, in its namespace");
  static_assert(
      is_result || std::is_enum_v<T>,
      "this type has no JSON form: add BOOST_DESCRIBE_STRUCT(Name, (), (first, second)) after it, in its namespace");
  std::unreachable();
}

}  // namespace dunlin::http::detail
