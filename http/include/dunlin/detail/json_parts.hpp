// The parts of decoding that do not depend on the type, and so are compiled once.
#pragma once

#include <dunlin/detail/field_rules.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/json_reader.hpp>

#include <bitset>
#include <span>

namespace dunlin::http::detail {

/// Where a value is in its document. The root's is null.
struct JsonPath {
  const JsonPath* parent;
  std::string_view key;
  const FieldRules* rules = nullptr;
  std::optional<std::size_t> index = {};
};

inline const FieldRules* rules_of_items(const JsonPath* path) noexcept {
  return path != nullptr && path->rules != nullptr && !path->rules->of_items.empty() ? path->rules->of_items.data()
                                                                                     : nullptr;
}

/// The error "the field `path` `complaint`", with a JsonFault.
std::unexpected<Error> json_mismatch(const JsonPath* path, std::string_view complaint);

/// About what malloc and a container's links add to an element that has a block of its own.
inline constexpr std::size_t bytes_per_node = 48;

// Each of these takes the next value, and checks it against the path's rules.

Result<> decode_json_bool(JsonReader& json, bool& out, const JsonPath* path);
Result<std::int64_t> decode_json_integer(JsonReader& json, std::int64_t least, std::int64_t most, const JsonPath* path);
Result<std::uint64_t> decode_json_unsigned(JsonReader& json, std::uint64_t most, const JsonPath* path);
Result<> decode_json_real(JsonReader& json, float& out, const JsonPath* path);
Result<> decode_json_real(JsonReader& json, double& out, const JsonPath* path);
Result<> decode_json_string(JsonReader& json, std::string& out, const JsonPath* path);
/// Returns the index of the name.
Result<std::size_t> decode_json_name(JsonReader& json, std::span<const std::string_view> names, const JsonPath* path);
Result<std::chrono::sys_days> decode_json_date(JsonReader& json, const JsonPath* path);
/// `reach` is how far from 1970, or from zero, the caller's type goes.
Result<SplitTime> decode_json_moment(JsonReader& json, std::chrono::duration<double> reach, const JsonPath* path);
Result<std::chrono::nanoseconds> decode_json_duration(JsonReader& json, std::chrono::duration<double> reach,
                                                      const JsonPath* path);

/// Goes into an array or an object. False for null, which Go writes for an empty one, and which has then been taken.
Result<bool> enter_json_container(JsonReader& json, char bracket, const JsonPath* path);
Result<> check_item_count(std::size_t count, const JsonPath* path);

/// How a type is written where there is only text: in a path, a query, a header, a setting or a map's key.
struct TextForm {
  enum class Kind : std::uint8_t {
    string,
    word,  // a string that cannot be empty, such as a date
    number,
    boolean,
    json,
    either,  // a string, or else JSON
  };

  Kind kind = Kind::json;
  bool is_list = false;  // of that kind
};

/// Calls `decode` with the JSON that `texts` stand for. There is one text, unless the form is a list.
Result<> decode_texts(std::span<const std::string_view> texts, TextForm form, const JsonPath* path,
                      std::vector<JsonFault>* faults, FunctionRef<Result<>(JsonReader&)> decode);

struct MemberReader {
  MemberInfo info;
  TextForm text_form;
  /// With `again`, it first forgets what it decoded before.
  Result<> (*decode)(JsonReader& json, void* object, const JsonPath* path, bool again);
};

using MemberSet = std::bitset<256>;

/// The members in `elsewhere` count as unknown, and are not missed.
Result<> decode_json_members(JsonReader& json, void* object, std::span<const MemberReader> members,
                             const JsonPath* path, const MemberSet& elsewhere = {});

}  // namespace dunlin::http::detail
