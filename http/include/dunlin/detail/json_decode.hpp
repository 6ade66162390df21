// From JSON to a user's types. Boost's value_to does that too, but cannot say which field was wrong, and needs a tree
// of the whole text, which can be twenty times its size.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/json_check.hpp>
#include <dunlin/detail/json_reader.hpp>

#include <bitset>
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

/// About what malloc and a container's links add to an element that has a block of its own.
inline constexpr std::size_t bytes_per_node = 48;

template <class T>
Result<> decode_json(JsonReader& json, T& out, const JsonPath* path);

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

inline Result<> decode_json_string(JsonReader& json, std::string& out, const JsonPath* path) {
  if (json.peek() != '"') return json_mismatch(path, "must be a string");
  const std::string_view text = json.string(out);
  DUNLIN_TRY(json.count(text.size()));
  if (text.data() != out.data()) out = text;
  return {};
}

template <class T>
Result<> decode_json_enum(JsonReader& json, T& out, const JsonPath* path) {
  std::string scratch;
  const std::string_view given = json.peek() == '"' ? json.string(scratch) : "";
  bool is_known = false;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto each) {
    if (given != each.name) return;
    out = each.value;
    is_known = true;
  });
  if (is_known) return {};
  std::string names;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
      [&](auto each) { names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", each.name); });
  return json_mismatch(path, "must be one of " + names);
}

/// If a key comes twice, both values must be valid, and nothing is kept of the earlier one.
template <class T>
void forget_json(T& out) {
  if constexpr (requires { out = T(); }) out = T();
}

template <class T>
Result<> decode_json_struct(JsonReader& json, T& out, const JsonPath* path) {
  if (!json.enter('{')) return json_mismatch(path, "must be an object");
  using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;
  std::bitset<boost::mp11::mp_size<Members>::value> given;
  const auto index_of = [](auto member) { return boost::mp11::mp_find<Members, decltype(member)>::value; };
  Result<> result;
  for (std::string scratch; result && json.has_more();) {
    const std::string_view key = json.string(scratch);
    bool is_known = false;
    boost::mp11::mp_for_each<Members>([&](auto member) {
      if (is_known || key != member.name) return;
      const JsonPath inner{path, member.name};
      if (given[index_of(member)]) forget_json(out.*member.pointer);
      given[index_of(member)] = is_known = true;
      result = decode_json(json, out.*member.pointer, &inner);
    });
    if (!is_known) json.skip();
  }
  boost::mp11::mp_for_each<Members>([&](auto member) {
    if (!result || given[index_of(member)] || is_optional<std::remove_cvref_t<decltype(out.*member.pointer)>>) return;
    const JsonPath inner{path, member.name};
    result = json_mismatch(&inner, "is missing");
  });
  return result;
}

template <class T>
Result<> decode_json_map(JsonReader& json, T& out, const JsonPath* path) {
  if (!json.enter('{')) return json_mismatch(path, "must be an object");
  out.clear();
  for (std::string scratch; json.has_more();) {
    const JsonPath inner{path, json.string(scratch)};
    DUNLIN_TRY(json.count(inner.key.size() + sizeof(std::string) + sizeof out[scratch] + bytes_per_node));
    auto& element = out[std::string(inner.key)];
    forget_json(element);
    DUNLIN_TRY(decode_json(json, element, &inner));
  }
  return {};
}

template <class T>
Result<> decode_json_sequence(JsonReader& json, T& out, const JsonPath* path) {
  if (!json.enter('[')) return json_mismatch(path, "must be an array");
  out.clear();
  for (std::size_t i = 0; json.has_more(); ++i) {
    const JsonPath inner{path, {}, i};
    typename T::value_type element{};
    // An array that grows is, for a moment, there twice.
    DUNLIN_TRY(json.count(sizeof element + (requires { out.capacity(); } && i != 0 ? sizeof element : bytes_per_node)));
    DUNLIN_TRY(decode_json(json, element, &inner));
    out.insert(out.end(), std::move(element));
  }
  return {};
}

/// A user's conversion reports by throwing, and what it says was not written for clients.
template <class T>
Result<> decode_json_by_boost(JsonReader& json, T& out, const JsonPath* path) {
  boost::json::value tree = DUNLIN_TRY(json.tree());
  try {
    if constexpr (std::is_same_v<T, boost::json::value>) {
      out = std::move(tree);
    } else {
      out = boost::json::value_to<T>(tree);
    }
    return {};
  } catch (const std::exception&) {
    return json_mismatch(path, "is not valid");
  }
}

template <class T>
Result<> decode_json(JsonReader& json, T& out, const JsonPath* path) {
  if constexpr (is_optional<T>) {
    if (json.peek() != 'n') return decode_json(json, out.emplace(), path);
    json.skip();
    out.reset();
    return {};
  } else if constexpr (std::is_same_v<T, bool>) {
    const boost::json::value value = json.scalar();
    if (!value.is_bool()) return json_mismatch(path, "must be true or false");
    out = value.get_bool();
    return {};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return decode_json_number(json.scalar(), out, path);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return decode_json_string(json, out, path);
  } else {
    static_assert(!std::is_same_v<T, std::string_view>,
                  "a std::string_view would dangle once the JSON is freed: use std::string");
    constexpr bool standard = !HasOwnConversion<T> && !requires { out.storage(); };  // Boost's own types have that
    if constexpr (standard && boost::describe::has_describe_enumerators<T>::value) {
      return decode_json_enum(json, out, path);
    } else if constexpr (standard && boost::describe::has_describe_members<T>::value) {
      return decode_json_struct(json, out, path);
    } else if constexpr (standard && requires { out[std::string()]; }) {
      return decode_json_map(json, out, path);
    } else if constexpr (standard &&
                         requires(typename T::value_type element) { out.insert(out.end(), std::move(element)); }) {
      return decode_json_sequence(json, out, path);
    } else if constexpr (boost::json::has_value_to<T>::value) {
      return decode_json_by_boost(json, out, path);
    } else {
      has_no_json_form<T>();
    }
  }
}

template <class T>
Result<T> decode_json_text(std::string_view text, http::Request* request) {
  JsonReader json = DUNLIN_TRY(JsonReader::open(text, request));
  for (;;) {
    {
      T decoded{};
      const Result<> outcome = decode_json(json, decoded, nullptr);
      if (outcome) return decoded;
      if (outcome.error() != Errc::full) return dunlin::fail(outcome.error());
    }
    DUNLIN_TRY(json.start_again());
  }
}

}  // namespace dunlin::http::detail
