// What a type looks like in JSON, as constant data from which a schema is made. That keeps the templates small.
#pragma once

#include <dunlin/detail/json_decode.hpp>
#include <dunlin/http/fields.hpp>

#include <typeinfo>

namespace dunlin::http::detail {

struct JsonShape;
/// A function, since a type may contain itself.
using ShapeGetter = const JsonShape& (*)();

struct MemberShape {
  MemberInfo info;
  ShapeGetter shape;
};

struct JsonShape {
  enum class Kind : std::uint8_t { literal, integer, enumeration, nullable, patch, list, map, tuple, variant, object };

  Kind kind;
  std::string_view schema = {};                  // of a literal
  std::int64_t least = 0;                        // of an integer
  std::uint64_t most = 0;                        // of an integer; or the size of a list that has only one
  ShapeGetter inner = nullptr;                   // of a nullable, a patch, a list or a map
  std::span<const std::string_view> names = {};  // of an enumeration
  std::span<const MemberShape> members = {};     // of an object, a tuple or a variant
  const std::type_info* type = nullptr;          // of an enumeration or an object
};

template <class T>
const JsonShape& shape_of();

template <class T>
inline constexpr auto member_shapes = []<template <class...> class List, class... Member>(List<Member...>) consteval {
  return std::array<MemberShape, sizeof...(Member)>{
      MemberShape{MemberInfo::of<T, Member>(), shape_of<TypeOfMember<Member>>}...};
}(MembersOf<T>());

template <class T>
extern const std::array<MemberShape, 0> part_shapes;
template <template <class...> class List, class... Part>
inline constexpr std::array<MemberShape, sizeof...(Part)> part_shapes<List<Part...>> = {
    MemberShape{{}, shape_of<std::remove_cv_t<Part>>}...};

template <class T>
consteval std::string_view literal_schema() {
  if (std::same_as<T, bool>) return R"({"type":"boolean"})";
  if (std::same_as<T, float>) return R"({"type":"number","format":"float"})";
  if (std::floating_point<T>) return R"({"type":"number","format":"double"})";
  if (std::same_as<T, Secret>) return R"({"type":"string","format":"password"})";
  if (JsonString<T>) return R"({"type":"string"})";
  if (JsonDate<T>) return R"({"type":"string","format":"date"})";
  if (JsonMoment<T>) return R"({"type":"string","format":"date-time"})";
  if (JsonDuration<T>) return R"({"type":"string","examples":["1.5s"]})";
  return JsonNull<T> ? R"({"type":"null"})" : "{}";
}

template <class T>
consteval JsonShape make_shape() {
  using enum JsonShape::Kind;
  if constexpr (JsonOptional<T> && !WritesItself<T> && !ReadsItself<T>) {
    return {.kind = JsonPatch<T> ? patch : nullable, .inner = shape_of<Present<T>>};
  } else if constexpr (JsonWrapper<T>) {
    return make_shape<typename T::JsonValue>();
  } else if constexpr (!JsonNull<T> && (WritesItself<T> || ReadsItself<T> || BoostJson<T>)) {
    return {.kind = literal, .schema = http::json_schema<T>};
  } else if constexpr (std::integral<T> && JsonNumber<T>) {
    return {.kind = integer, .least = std::numeric_limits<T>::min(), .most = std::numeric_limits<T>::max()};
  } else if constexpr (JsonEnum<T>) {
    return {.kind = enumeration, .names = enumerators<T>.first, .type = &typeid(T)};
  } else if constexpr (JsonStruct<T>) {
    return {.kind = object, .members = member_shapes<T>, .type = &typeid(T)};
  } else if constexpr (JsonMap<T>) {
    return {.kind = map, .inner = shape_of<typename T::mapped_type>};
  } else if constexpr (JsonList<T>) {
    JsonShape shape{.kind = list, .inner = shape_of<std::ranges::range_value_t<T>>};
    if constexpr (JsonTuple<T>) shape.most = std::tuple_size_v<T>;
    return shape;
  } else if constexpr (JsonTuple<T> || JsonVariant<T>) {
    return {.kind = JsonTuple<T> ? tuple : variant, .members = part_shapes<T>};
  } else {
    return {.kind = literal, .schema = literal_schema<T>()};
  }
}

template <class T>
const JsonShape& shape_of() {
  static constexpr JsonShape shape = make_shape<T>();
  return shape;
}

}  // namespace dunlin::http::detail
