// From JSON to a user's types. Boost's value_to does that too, but cannot say which field was wrong, and needs a tree
// of the whole text, which can be twenty times its size.
#pragma once

#include <dunlin/detail/json_parts.hpp>

#include <limits>

namespace dunlin::http::detail {

template <class T>
Result<> decode_json(JsonReader& json, T& out, const JsonPath* path);

template <class Given>
consteval TextForm text_form_of() {
  using T = Present<Given>;
  using enum TextForm::Kind;
  if constexpr (ReadsItself<T> || JsonVariant<T> || BoostJson<T>) {
    return {either};
  } else if constexpr (JsonList<T>) {
    using Item = Present<std::ranges::range_value_t<T>>;
    if constexpr (JsonList<Item>)
      return {json};
    else
      return {text_form_of<Item>().kind, true};
  } else {
    constexpr bool is_word = JsonEnum<T> || JsonDate<T> || JsonMoment<T> || JsonDuration<T>;
    return {JsonString<T> ? string : is_word ? word : JsonNumber<T> ? number : std::same_as<T, bool> ? boolean : json};
  }
}

/// If a key comes twice, both values must be valid, and nothing is kept of the earlier one.
template <class T>
void forget_json(T& out) {
  if constexpr (requires { out = T(); }) out = T();
}

template <class T, class Member>
Result<> decode_json_member(JsonReader& json, void* object, const JsonPath* path, bool again) {
  auto& member = static_cast<T*>(object)->*Member::pointer;
  if (again) forget_json(member);
  return decode_json(json, member, path);
}

template <class T, class Member>
consteval MemberReader reader_of_member() {
  return {MemberInfo::of<T, Member>(), text_form_of<TypeOfMember<Member>>(), decode_json_member<T, Member>};
}

template <class T>
inline constexpr auto member_readers = []<template <class...> class List, class... Member>(List<Member...>) consteval {
  static_assert(sizeof...(Member) <= MemberSet().size());
  return std::array<MemberReader, sizeof...(Member)>{reader_of_member<T, Member>()...};
}(MembersOf<T>());

template <class T>
inline constexpr auto enumerators = []<template <class...> class List, class... Each>(List<Each...>) {
  return std::pair(std::array<std::string_view, sizeof...(Each)>{Each::name...},
                   std::array<T, sizeof...(Each)>{Each::value...});
}(boost::describe::describe_enumerators<T>());

template <class T>
Result<> decode_json_number(JsonReader& json, T& out, const JsonPath* path) {
  using Limits = std::numeric_limits<T>;
  if constexpr (OneOf<T, float, double>) {
    return decode_json_real(json, out, path);
  } else if constexpr (std::floating_point<T>) {
    double number = 0;
    DUNLIN_TRY(decode_json_real(json, number, path));
    out = number;
  } else if constexpr (std::is_signed_v<T>) {
    const Result<std::int64_t> number = decode_json_integer(json, Limits::min(), Limits::max(), path);
    if (!number) return dunlin::fail(number.error());
    out = static_cast<T>(*number);
  } else {
    const Result<std::uint64_t> number = decode_json_unsigned(json, Limits::max(), path);
    if (!number) return dunlin::fail(number.error());
    out = static_cast<T>(*number);
  }
  return {};
}

template <class T>
Result<> decode_json_time(JsonReader& json, T& out, const JsonPath* path) {
  if constexpr (JsonDate<T>) {
    out = DUNLIN_TRY(decode_json_date(json, path));
  } else if constexpr (JsonMoment<T>) {
    using Unit = typename T::duration;
    const SplitTime time = DUNLIN_TRY(decode_json_moment(json, Unit::max(), path));
    out = std::chrono::floor<Unit>(time.seconds) + std::chrono::floor<Unit>(time.fraction);
  } else {
    const std::chrono::nanoseconds length = DUNLIN_TRY(decode_json_duration(json, T::max(), path));
    out = std::chrono::duration_cast<T>(length);
    if (std::integral<typename T::rep> && out != length)
      return json_mismatch(path, "is too precise: use a larger unit");
  }
  return {};
}

template <class T>
Result<> decode_json_entry(JsonReader& json, T& out, const JsonPath& path) {
  using Key = typename T::key_type;
  Key key{};
  if constexpr (std::same_as<Key, std::string>) {
    key = path.key;
  } else {
    const JsonPath of_key{path.parent, path.key};
    const auto decode = [&](JsonReader& text) { return decode_json(text, key, &of_key); };
    if (const Result<> read = decode_texts({&path.key, 1}, text_form_of<Key>(), &of_key, nullptr, decode); !read)
      return json_mismatch(&of_key, "has a key that " + read.error().template find_detail<JsonFault>()->complaint);
  }
  auto& element = out[std::move(key)];
  forget_json(element);
  return decode_json(json, element, &path);
}

template <class T>
Result<> decode_json_map(JsonReader& json, T& out, const JsonPath* path) {
  const bool has_entered = DUNLIN_TRY(enter_json_container(json, '{', path));
  out.clear();
  for (std::string scratch; has_entered && json.has_more();) {
    const JsonPath inner{path, json.string(scratch), rules_of_items(path)};
    DUNLIN_TRY(json.count(inner.key.size() + sizeof(typename T::value_type) + bytes_per_node));
    const std::string_view start = json.place();
    if (const Result<> read = decode_json_entry(json, out, inner); !read)
      DUNLIN_TRY(json.note_and_skip(read.error(), start));
  }
  return check_item_count(out.size(), path);
}

template <class T>
struct Assignable : std::type_identity<T> {};
template <class Key, class Value>
struct Assignable<std::pair<const Key, Value>> : std::type_identity<std::pair<Key, Value>> {};

template <class T>
Result<> decode_json_list(JsonReader& json, T& out, const JsonPath* path) {
  const bool has_entered = DUNLIN_TRY(enter_json_container(json, '[', path));
  out.clear();
  for (std::size_t i = 0; has_entered && json.has_more(); ++i) {
    const JsonPath inner{path, {}, rules_of_items(path), i};
    typename Assignable<typename T::value_type>::type element{};
    // An array that grows is, for a moment, there twice.
    DUNLIN_TRY(json.count(sizeof element + (requires { out.capacity(); } && i != 0 ? sizeof element : bytes_per_node)));
    const std::string_view start = json.place();
    if (const Result<> read = decode_json(json, element, &inner); !read)
      DUNLIN_TRY(json.note_and_skip(read.error(), start));
    out.insert(out.end(), std::move(element));
  }
  return check_item_count(out.size(), path);
}

template <class T>
Result<> decode_json_tuple(JsonReader& json, T& out, const JsonPath* path) {
  const auto wrong_size = [path] {
    return json_mismatch(path, fmt::format("must be an array of {}", std::tuple_size_v<T>));
  };
  std::size_t index = 0;
  const auto decode = [&](auto& element) -> Result<> {
    if (!json.has_more()) return wrong_size();
    const JsonPath inner{path, {}, rules_of_items(path), index++};
    const std::string_view start = json.place();
    const Result<> read = decode_json(json, element, &inner);
    return read ? read : json.note_and_skip(read.error(), start);
  };
  if (!json.enter('[')) return wrong_size();
  if constexpr (JsonList<T>) {
    for (auto& element : out) DUNLIN_TRY(decode(element));
  } else {
    Result<> outcome;
    boost::mp11::tuple_for_each(out, [&](auto& element) {
      if (outcome) outcome = decode(element);
    });
    DUNLIN_TRY(outcome);
  }
  return json.has_more() ? wrong_size() : Result<>();
}

/// The first alternative that fits.
template <class T, std::size_t index = 0>
Result<> decode_json_variant(JsonReader& json, T& out, const JsonPath* path) {
  if constexpr (index == std::variant_size_v<T>) {
    return json_mismatch(path, "fits none of its forms");
  } else {
    const std::string_view start = json.place();
    const std::size_t counted = json.counted();
    std::vector<JsonFault>* const faults = std::exchange(json.faults, nullptr);
    Result<> read = decode_json(json, out.template emplace<index>(), path);
    json.faults = faults;
    if (read || read.error() == Errc::full) return read;
    if (!json.go_back_to(start, counted)) return json_mismatch(path, "needs too many tries to find its form");
    return decode_json_variant<T, index + 1>(json, out, path);
  }
}

/// A user's conversion reports by throwing, and what it says was not written for clients.
template <class T>
Result<> decode_json_by_boost(JsonReader& json, T& out, const JsonPath* path) {
  boost::json::value tree = DUNLIN_TRY(json.tree());
  try {
    if constexpr (std::is_same_v<T, boost::json::value>) {
      out = std::move(tree);
    } else if constexpr (requires { tag_invoke(boost::json::value_to_tag<T>(), tree); }) {
      out = tag_invoke(boost::json::value_to_tag<T>(), tree);  // Boost 1.83 would prefer its own, for a variant
    } else if constexpr (ReadsItself<T>) {
      out = tag_invoke(boost::json::try_value_to_tag<T>(), tree).value();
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
  static_assert(!JsonString<T> || ReadsItself<T> || !std::is_trivially_copyable_v<T>,
                "a std::string_view would dangle once the JSON is freed: use std::string");
  if constexpr (JsonOptional<T> && !ReadsItself<T>) {
    if (JsonPatch<T> || json.peek() != 'n') return decode_json(json, out.emplace(), path);
    json.skip();
    out.reset();
    return {};
  } else if constexpr (JsonWrapper<T>) {
    return decode_json(json, out.value, path);
  } else if constexpr (ReadsItself<T> || BoostJson<T>) {
    return decode_json_by_boost(json, out, path);
  } else if constexpr (JsonNull<T>) {
    return json.raw() == "null" ? Result<>() : json_mismatch(path, "must be null");
  } else if constexpr (std::same_as<T, bool>) {
    return decode_json_bool(json, out, path);
  } else if constexpr (JsonNumber<T>) {
    return decode_json_number(json, out, path);
  } else if constexpr (std::same_as<T, std::string>) {
    return decode_json_string(json, out, path);
  } else if constexpr (JsonString<T>) {
    std::string text;
    DUNLIN_TRY(decode_json_string(json, text, path));
    out = T(std::move(text));
    return {};
  } else if constexpr (JsonDate<T> || JsonMoment<T> || JsonDuration<T>) {
    return decode_json_time(json, out, path);
  } else if constexpr (JsonEnum<T>) {
    const std::size_t index = DUNLIN_TRY(decode_json_name(json, enumerators<T>.first, path));
    out = enumerators<T>.second[index];
    return {};
  } else if constexpr (JsonStruct<T>) {
    return decode_json_members(json, &out, member_readers<T>, path);
  } else if constexpr (JsonVariant<T>) {
    return decode_json_variant(json, out, path);
  } else if constexpr (JsonMap<T>) {
    if constexpr (ReadsItself<typename T::key_type>) {
      if (json.peek() == '[') return decode_json_list(json, out, path);
    }
    return decode_json_map(json, out, path);
  } else if constexpr (JsonTuple<T>) {
    return decode_json_tuple(json, out, path);
  } else if constexpr (requires(typename T::value_type element) { out.insert(out.end(), std::move(element)); }) {
    return decode_json_list(json, out, path);
  } else {
    has_no_json_form<T>();
  }
}

template <class T>
Result<T> decode_json_text(std::string_view text, http::Request* request, bool is_strict) {
  JsonReader json = DUNLIN_TRY(JsonReader::open(text, request));
  json.is_strict = is_strict;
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
