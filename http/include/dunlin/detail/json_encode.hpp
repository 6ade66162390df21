// From a user's types to JSON. Boost's value_from would build a tree first, and widens a float to a double.
#pragma once

#include <dunlin/detail/field_rules.hpp>

namespace dunlin::http::detail {

/// Each of these appends one value to `text`.
struct JsonWriter {
  void string(std::string_view value);
  void number(std::int64_t value);
  void number(std::uint64_t value);
  void number(float value);
  void number(double value);
  void moment(SplitTime time);
  void date(std::chrono::year_month_day day);
  void duration(std::chrono::duration<long double> length);
  void tree(const boost::json::value& value);

  /// Comes before each element or key. No value ends with an opening bracket.
  void separate() {
    if (text.back() != '[' && text.back() != '{') text += ',';
  }
  void key(std::string_view name);
  /// Makes a key of the value that has been written from `start` on.
  void make_key(std::size_t start);

  std::string text;
};

template <class T>
void encode_json(JsonWriter& out, const T& value);

template <class Member, class T>
void encode_json_member(JsonWriter& out, const T& object) {
  if constexpr (JsonPatch<TypeOfMember<Member>>) {
    if (!(object.*Member::pointer)) return;
  }
  if constexpr (HasRules<T, Member>) {
    out.key(rules_of<T, Member>().name);
  } else {
    out.key(Member::name);
  }
  encode_json(out, object.*Member::pointer);
}

template <class T, template <class...> class List, class... Member>
void encode_json_struct(JsonWriter& out, [[maybe_unused]] const T& value, List<Member...> /*members*/) {
  out.text += '{';
  (encode_json_member<Member>(out, value), ...);
  out.text += '}';
}

template <class T>
void encode_json_list(JsonWriter& out, const T& list) {
  out.text += '[';
  for (const auto& element : list) {
    out.separate();
    encode_json<std::ranges::range_value_t<const T>>(out, element);
  }
  out.text += ']';
}

template <class T>
void encode_json_map(JsonWriter& out, const T& map) {
  const std::size_t start_of_map = out.text.size();
  out.text += '{';
  for (const auto& [key, value] : map) {
    out.separate();
    const std::size_t start = out.text.size();
    encode_json(out, key);
    if constexpr (WritesItself<typename T::key_type>) {
      if (out.text[start] == '{' || out.text[start] == '[') {
        out.text.resize(start_of_map);
        return encode_json_list(out, map);
      }
    }
    out.make_key(start);
    encode_json(out, value);
  }
  out.text += '}';
}

template <class T>
void encode_json_string(JsonWriter& out, const T& value) {
  if constexpr (std::same_as<T, Secret>) {
    out.string(Secret::placeholder);
  } else if constexpr (FilePath<T>) {
    out.string(value.native());
  } else {
    out.string(value);
  }
}

template <class T>
void encode_json(JsonWriter& out, const T& value) {
  if constexpr (dunlin::detail::is_result<T>) {  // NOLINT(bugprone-branch-clone): this case must come first
    has_no_json_form<T>();
  } else if constexpr (std::same_as<T, boost::json::value>) {
    out.tree(value);
  } else if constexpr (JsonWrapper<T>) {
    encode_json(out, value.value);
  } else if constexpr (JsonNull<T>) {
    out.text += "null";
  } else if constexpr (BoostJson<T>) {
    out.tree(boost::json::value_from(value));
  } else if constexpr (WritesItself<T>) {
    boost::json::value tree;  // not by value_from, which in Boost 1.83 prefers its own conversion of a variant
    tag_invoke(boost::json::value_from_tag(), tree, value);
    out.tree(tree);
  } else if constexpr (JsonOptional<T>) {
    value ? encode_json(out, *value) : encode_json(out, nullptr);
  } else if constexpr (JsonVariant<T>) {
    std::visit([&out](const auto& held) { encode_json(out, held); }, value);
  } else if constexpr (std::same_as<T, bool>) {
    out.text += value ? "true" : "false";
  } else if constexpr (std::floating_point<T>) {
    out.number(static_cast<std::conditional_t<std::same_as<T, float>, float, double>>(value));
  } else if constexpr (std::integral<T>) {
    out.number(static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(value));
  } else if constexpr (JsonString<T>) {
    encode_json_string(out, value);
  } else if constexpr (JsonDate<T>) {
    out.date(value);
  } else if constexpr (JsonMoment<T>) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(value);
    out.moment({seconds, std::chrono::floor<std::chrono::nanoseconds>(value.time_since_epoch() % 1s) +
                             (value.time_since_epoch() % 1s < 0s ? 1s : 0s)});
  } else if constexpr (JsonDuration<T>) {
    out.duration(value);
  } else if constexpr (JsonEnum<T>) {
    const char* name = boost::describe::enum_to_string(value, nullptr);
    name != nullptr ? out.string(name) : encode_json(out, +std::to_underlying(value));
  } else if constexpr (JsonMap<T>) {
    encode_json_map(out, value);
  } else if constexpr (JsonList<T>) {
    encode_json_list(out, value);
  } else if constexpr (JsonTuple<T>) {
    out.text += '[';
    std::apply([&](const auto&... element) { ((out.separate(), encode_json(out, element)), ...); }, value);
    out.text += ']';
  } else if constexpr (JsonStruct<T>) {
    encode_json_struct(out, value, MembersOf<T>());
  } else {
    has_no_json_form<T>();
  }
}

template <class T>
std::string encode_json_text(const T& value) {
  constexpr std::size_t usual_size = 120;
  JsonWriter out;
  out.text.reserve(usual_size);
  encode_json(out, value);
  return std::move(out.text);
}

}  // namespace dunlin::http::detail
