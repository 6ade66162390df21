/// @file
/// JSON in columns, and columns in JSON. This header needs `dunlin::http` as well as `dunlin::postgres`.
#pragma once

#include <dunlin/http/json.hpp>
#include <dunlin/postgres/types.hpp>

#include <boost/json/value_to.hpp>

namespace dunlin::postgres {

/// A `json` or `jsonb` value as a `T`, which is any type that `http::parse_json` reads and `http::json` writes. You can
/// also use a `boost::json::value` or a `std::string` for such a column.
template <class T>
struct Json {
  /// @cond
  using JsonValue = T;
  /// @endcond

  T value = {};  ///< The value.

  /// Compares the values.
  friend bool operator==(const Json&, const Json&) = default;
};

/// @cond
template <class T>
Json(T) -> Json<T>;

template <class T>
struct Converter<Json<T>> {
  static std::string to_sql(const Json<T>& json) { return http::json(json.value).body; }
  static Result<Json<T>> from_sql(const std::string& text) {
    T value = DUNLIN_TRY(http::parse_json<T>(text));
    return Json<T>{std::move(value)};
  }
};

template <>
struct Converter<boost::json::value> {
  static std::string to_sql(const boost::json::value& value) { return http::json(value).body; }
  static Result<boost::json::value> from_sql(const std::string& text) {
    return http::parse_json<boost::json::value>(text);
  }
};

// These let a struct that is a row be a request's or a response's JSON too. A Numeric is a string there, since most
// readers of JSON would round a number.

inline void tag_invoke(boost::json::value_from_tag /*tag*/, boost::json::value& out, const Uuid& uuid) {
  out = uuid.to_string();
}

inline Uuid tag_invoke(boost::json::value_to_tag<Uuid> /*tag*/, const boost::json::value& json) {
  return Uuid::parse(json.as_string()).value();
}

inline void tag_invoke(boost::json::value_from_tag /*tag*/, boost::json::value& out, const Numeric& number) {
  out = number.text;
}

inline Numeric tag_invoke(boost::json::value_to_tag<Numeric> /*tag*/, const boost::json::value& json) {
  if (json.is_double()) return {fmt::to_string(json.get_double())};
  return {json.is_number() ? boost::json::serialize(json) : std::string(json.as_string())};
}
/// @endcond

}  // namespace dunlin::postgres

/// @cond
template <>
inline constexpr std::string_view dunlin::http::json_schema<dunlin::postgres::Uuid> =
    R"({"type":"string","format":"uuid"})";
template <>
inline constexpr std::string_view dunlin::http::json_schema<dunlin::postgres::Numeric> =
    R"({"type":"string","format":"decimal"})";
/// @endcond
