// From JSON to a user's types. Boost's value_to does that too, but cannot say which field was wrong.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <boost/describe.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_to.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

namespace dunlin::http::detail {

/// Where a value is in its document. The root's is null.
struct JsonPath {
  const JsonPath* parent;
  std::string_view key;
  std::optional<std::size_t> index = {};
};

/// The error "the field `path` `complaint`".
std::unexpected<Error> json_mismatch(const JsonPath* path, std::string_view complaint);

Result<boost::json::value> parse_json_text(std::string_view text);

template <class T>
Result<> decode_json(const boost::json::value& value, T& out, const JsonPath* path);

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
concept HasOwnConversion =
    requires(const boost::json::value& value) { tag_invoke(boost::json::value_to_tag<T>(), value); };

template <class T>
Result<> decode_json_number(const boost::json::value& value, T& out, const JsonPath* path) {
  boost::system::error_code error;
  if constexpr (std::is_floating_point_v<T>) {
    const auto number = value.to_number<double>(error);
    if (error) return json_mismatch(path, "must be a number");
    if (!(std::abs(number) <= std::numeric_limits<T>::max())) return json_mismatch(path, "is too large");
    out = static_cast<T>(number);
  } else {
    out = value.to_number<T>(error);
    // Past 2^53 a double may have been rounded to a whole number that the text did not say.
    if (error || (value.is_double() && std::abs(value.get_double()) >= 0x1p53)) {
      return json_mismatch(path, fmt::format("must be a whole number from {} to {}", +std::numeric_limits<T>::min(),
                                             +std::numeric_limits<T>::max()));
    }
  }
  return {};
}

template <class T>
Result<> decode_json_enum(const boost::json::value& value, T& out, const JsonPath* path) {
  if (value.is_string() && !std::string_view(value.get_string()).contains('\0') &&
      boost::describe::enum_from_string(value.get_string().c_str(), out)) {
    return {};
  }
  std::string names;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
      [&](auto each) { names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", each.name); });
  return json_mismatch(path, "must be one of " + names);
}

template <class T>
Result<> decode_json_struct(const boost::json::value& value, T& out, const JsonPath* path) {
  if (!value.is_object()) return json_mismatch(path, "must be an object");
  using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;
  Result<> result;
  boost::mp11::mp_for_each<Members>([&](auto member) {
    if (!result) return;
    const JsonPath inner{path, member.name};
    auto& field = out.*member.pointer;
    if (const boost::json::value* given = value.get_object().if_contains(member.name)) {
      result = decode_json(*given, field, &inner);
    } else if (!is_optional<std::remove_cvref_t<decltype(field)>>) {
      result = json_mismatch(&inner, "is missing");
    }
  });
  return result;
}

template <class T>
Result<> decode_json_map(const boost::json::value& value, T& out, const JsonPath* path) {
  if (!value.is_object()) return json_mismatch(path, "must be an object");
  out.clear();
  for (const boost::json::key_value_pair& member : value.get_object()) {
    const JsonPath inner{path, member.key()};
    DUNLIN_TRY(decode_json(member.value(), out[std::string(member.key())], &inner));
  }
  return {};
}

template <class T>
Result<> decode_json_sequence(const boost::json::value& value, T& out, const JsonPath* path) {
  if (!value.is_array()) return json_mismatch(path, "must be an array");
  out.clear();
  for (std::size_t i = 0; i < value.get_array().size(); ++i) {
    const JsonPath inner{path, {}, i};
    typename T::value_type element{};
    DUNLIN_TRY(decode_json(value.get_array()[i], element, &inner));
    out.insert(out.end(), std::move(element));
  }
  return {};
}

/// A user's conversion reports by throwing, and what it says was not written for clients.
template <class T>
Result<> decode_json_by_boost(const boost::json::value& value, T& out, const JsonPath* path) {
  try {
    out = boost::json::value_to<T>(value);
    return {};
  } catch (const std::exception&) {
    return json_mismatch(path, "is not valid");
  }
}

template <class T>
Result<> decode_json(const boost::json::value& value, T& out, const JsonPath* path) {
  if constexpr (is_optional<T>) {
    if (!value.is_null()) return decode_json(value, out.emplace(), path);
    out.reset();
    return {};
  } else if constexpr (std::is_same_v<T, bool>) {
    if (!value.is_bool()) return json_mismatch(path, "must be true or false");
    out = value.get_bool();
    return {};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return decode_json_number(value, out, path);
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (!value.is_string()) return json_mismatch(path, "must be a string");
    out = std::string_view(value.get_string());
    return {};
  } else {
    static_assert(!std::is_same_v<T, std::string_view>, "a view would outlive the JSON: use std::string");
    constexpr bool standard = !HasOwnConversion<T> && !requires { out.storage(); };  // Boost's own types have that
    if constexpr (standard && boost::describe::has_describe_enumerators<T>::value) {
      return decode_json_enum(value, out, path);
    } else if constexpr (standard && boost::describe::has_describe_members<T>::value) {
      return decode_json_struct(value, out, path);
    } else if constexpr (standard && requires { out[std::string()]; }) {
      return decode_json_map(value, out, path);
    } else if constexpr (standard &&
                         requires(typename T::value_type element) { out.insert(out.end(), std::move(element)); }) {
      return decode_json_sequence(value, out, path);
    } else {
      return decode_json_by_boost(value, out, path);
    }
  }
}

}  // namespace dunlin::http::detail
