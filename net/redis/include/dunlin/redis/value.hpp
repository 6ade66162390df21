/// @file
/// `Value`: a reply from Redis, and its conversion to C++ types.
#pragma once

#include <dunlin/redis/error.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <vector>

namespace dunlin::redis {

/// One reply, as the server sent it.
struct Value {
  /// What a reply can be.
  enum class Kind : std::uint8_t {
    nil,      ///< No value, as for a key that does not exist.
    integer,  ///< A number, whose digits are in `text`.
    string,   ///< Any bytes, or a status such as `OK`.
    array,    ///< A list of values.
    error,    ///< An error, whose message is in `text`.
  };

  Kind kind = Kind::nil;             ///< What this reply is.
  std::string text = {};             ///< The content of an integer, a string or an error.
  std::vector<Value> elements = {};  ///< The content of an array.

  /// Returns the value as a `T`. Fails with `Code::mismatch` if it does not fit, or with `Code::server_error` if it is
  /// an error. `T` may be:
  /// - a `std::string`, a vector of bytes, or a number, which may also come as a string.
  /// - a `bool`, which is true for 1 and `OK`, and false for 0 and nil.
  /// - a `std::optional`, which is empty for nil.
  /// - a `std::pair` or a container, for an array. A map or a container of pairs takes the elements two at a time.
  /// - a Value, or `void` to ignore the value.
  template <class T>
  [[nodiscard]] Result<T> as() &&;

  /// Converts a copy, as the other overload does.
  template <class T>
  [[nodiscard]] Result<T> as() const& {
    return Value(*this).as<T>();
  }

  /// Compares every field.
  friend bool operator==(const Value&, const Value&) = default;
};

/// @cond
namespace detail {

std::unexpected<Error> refusal(const Value& error);
std::unexpected<Error> mismatch(const Value& value, std::string_view wanted);
Result<bool> read_bool(const Value& value);
/// Makes `a b c d` into `(a b) (c d)`, unless the elements are arrays already.
Result<> pair_up(Value& array);

template <class T>
concept Pair = requires(T pair) {
  pair.first;
  pair.second;
};

template <class T>
Result<T> read_number(const Value& value) {
  const char* const end = value.text.data() + value.text.size();
  T number = 0;
  const auto [stop, error] = std::from_chars(value.text.data(), end, number);
  if (error == std::errc() && stop == end) return number;
  return mismatch(value, std::integral<T> ? "an integer of this size" : "a number");
}

template <class T>
Result<T> read_pair(Value value) {
  using First = std::remove_const_t<typename T::first_type>;
  if (value.elements.size() != 2) return mismatch(value, "a pair");
  First first = DUNLIN_TRY(std::move(value.elements[0]).as<First>());
  typename T::second_type second = DUNLIN_TRY(std::move(value.elements[1]).as<typename T::second_type>());
  return T(std::move(first), std::move(second));
}

template <class T>
Result<T> read_container(Value value) {
  using Element = typename T::value_type;
  if (value.kind != Value::Kind::array) return mismatch(value, "a container");
  if constexpr (Pair<Element>) DUNLIN_TRY(pair_up(value));
  T all;
  for (Value& each : value.elements) {
    Element element = DUNLIN_TRY(std::move(each).as<Element>());
    all.insert(all.end(), std::move(element));
  }
  return all;
}

}  // namespace detail

template <class T>
Result<T> Value::as() && {
  if (kind == Kind::error) return detail::refusal(*this);
  if constexpr (std::is_void_v<T>) {
    return {};
  } else if constexpr (std::same_as<T, Value>) {
    return std::move(*this);
  } else if constexpr (std::same_as<T, bool>) {
    return detail::read_bool(*this);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return detail::read_number<T>(*this);
  } else if constexpr (std::same_as<T, std::string>) {
    if (kind == Kind::string || kind == Kind::integer) return std::move(text);
    return detail::mismatch(*this, "a std::string");
  } else if constexpr (std::same_as<T, std::vector<std::byte>> || std::same_as<T, std::vector<unsigned char>>) {
    if (kind != Kind::string) return detail::mismatch(*this, "bytes");
    const auto* first = reinterpret_cast<const typename T::value_type*>(text.data());
    return T(first, first + text.size());
  } else if constexpr (requires { requires std::same_as<T, std::optional<typename T::value_type>>; }) {
    if (kind == Kind::nil) return T();
    return T(DUNLIN_TRY(std::move(*this).template as<typename T::value_type>()));
  } else if constexpr (detail::Pair<T>) {
    return detail::read_pair<T>(std::move(*this));
  } else {
    static_assert(
        requires(T all, typename T::value_type element) { all.insert(all.end(), std::move(element)); },
        "a reply can be a std::string, a number, a bool, an optional, a pair, a container or a redis::Value");
    return detail::read_container<T>(std::move(*this));
  }
}
/// @endcond

}  // namespace dunlin::redis
