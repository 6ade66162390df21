#include <dunlin/detail/json_parts.hpp>

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "content/rules.hpp"
#include "content/time_text.hpp"
#include "core/internal/log.hpp"
#include "core/internal/utf8.hpp"

namespace dunlin::http::detail {
namespace {

/// A key may be the client's own, and any length.
constexpr std::size_t longest_quoted_key = 64;

void spell(const JsonPath& path, JsonFault& fault) {
  if (path.parent != nullptr) spell(*path.parent, fault);
  if (path.index) {
    fault.field += fmt::format("[{}]", *path.index);
    fault.pointer += fmt::format("/{}", *path.index);
  } else if (path.parent != nullptr || !path.key.empty()) {
    const std::string_view key = path.key.substr(0, longest_quoted_key);
    fault.field.append(fault.field.empty() ? "" : ".").append(key);
    fault.pointer += '/';
    for (const char& each : key) fault.pointer += each == '~' ? "~0" : each == '/' ? "~1" : std::string_view(&each, 1);
  }
}

bool has_rules(const JsonPath* path) noexcept {
  return path != nullptr && path->rules != nullptr;
}

template <class Integer>
Result<Integer> decode_whole_number(JsonReader& json, Integer least, Integer most, const JsonPath* path) {
  const boost::json::value value = json.scalar();
  boost::system::error_code error;
  const auto number = value.to_number<Integer>(error);
  // Past 2^53 a double may have been rounded to a whole number that the text did not say.
  if (error || number < least || number > most || (value.is_double() && std::abs(value.get_double()) >= 0x1p53)) {
    const auto limit = [](const std::optional<FieldRules::Bound>& bound, Integer of_type) {
      return bound ? bound->text : fmt::to_string(of_type);
    };
    const FieldRules none;
    const FieldRules& rules = has_rules(path) ? *path->rules : none;
    return json_mismatch(
        path, fmt::format("must be a whole number from {} to {}", limit(rules.least, least), limit(rules.most, most)));
  }
  if (has_rules(path)) DUNLIN_TRY(check_number(static_cast<long double>(number), *path));
  return number;
}

// A float is read from the text, since going by way of a double would round twice.
template <class Real>
Result<> decode_real(JsonReader& json, Real& out, const JsonPath* path) {
  const std::string_view text = json.raw();
  const std::errc error = std::from_chars(text.begin(), text.end(), out).ec;
  if (error == std::errc::invalid_argument) return json_mismatch(path, "must be a number");
  if (error == std::errc::result_out_of_range) {
    if (std::abs(JsonReader::of_checked(text).scalar().to_number<double>()) > 1)
      return json_mismatch(path, "is too large");
    out = 0;
  }
  return has_rules(path) ? check_number(out, *path) : Result<>();
}

/// Empty if the next value is no string.
std::string_view take_word(JsonReader& json, std::string& scratch) {
  return json.peek() == '"' ? json.string(scratch) : "";
}

}  // namespace

std::unexpected<Error> json_mismatch(const JsonPath* path, std::string_view complaint) {
  JsonFault fault{.field = {}, .pointer = {}, .complaint = std::string(complaint)};
  if (path != nullptr) spell(*path, fault);
  const std::string what =
      fault.field.empty() ? "JSON" : fmt::format("field \"{}\"", scrub_utf8(printable(fault.field)));
  return dunlin::fail(
      Error(std::errc::bad_message, fmt::format("the {} {}", what, complaint)).with_detail(std::move(fault)));
}

Result<> decode_json_bool(JsonReader& json, bool& out, const JsonPath* path) {
  const std::string_view text = json.raw();
  out = text == "true";
  return out || text == "false" ? Result<>() : json_mismatch(path, "must be true or false");
}

Result<std::int64_t> decode_json_integer(JsonReader& json, std::int64_t least, std::int64_t most,
                                         const JsonPath* path) {
  return decode_whole_number(json, least, most, path);
}

Result<std::uint64_t> decode_json_unsigned(JsonReader& json, std::uint64_t most, const JsonPath* path) {
  return decode_whole_number<std::uint64_t>(json, 0, most, path);
}

Result<> decode_json_real(JsonReader& json, float& out, const JsonPath* path) {
  return decode_real(json, out, path);
}

Result<> decode_json_real(JsonReader& json, double& out, const JsonPath* path) {
  return decode_real(json, out, path);
}

Result<> decode_json_string(JsonReader& json, std::string& out, const JsonPath* path) {
  if (json.peek() != '"') return json_mismatch(path, "must be a string");
  const std::string_view text = json.string(out);
  if (has_rules(path)) DUNLIN_TRY(check_string(text, *path));
  DUNLIN_TRY(json.count(text.size()));
  if (text.data() != out.data()) out = text;
  return {};
}

Result<std::size_t> decode_json_name(JsonReader& json, std::span<const std::string_view> names, const JsonPath* path) {
  std::string scratch;
  const auto found = std::ranges::find(names, take_word(json, scratch));
  if (found != names.end()) return found - names.begin();
  return json_mismatch(path, fmt::format("must be one of \"{}\"", fmt::join(names, "\", \"")));
}

Result<std::chrono::sys_days> decode_json_date(JsonReader& json, const JsonPath* path) {
  std::string scratch;
  if (const auto day = parse_day(take_word(json, scratch))) return *day;
  return json_mismatch(path, "must be a date, such as 2030-01-31");
}

Result<SplitTime> decode_json_moment(JsonReader& json, std::chrono::duration<double> reach, const JsonPath* path) {
  std::string scratch;
  const std::optional<SplitTime> time = parse_rfc3339(take_word(json, scratch));
  if (!time) return json_mismatch(path, "must be a date and a time with Z or an offset, such as 2030-01-31T12:00:00Z");
  if (std::chrono::abs(time->seconds.time_since_epoch()) + 1s < reach) return *time;
  return json_mismatch(path,
                       fmt::format("must be within {:.0f} years of 1970", std::floor(reach / std::chrono::years(1))));
}

Result<std::chrono::nanoseconds> decode_json_duration(JsonReader& json, std::chrono::duration<double> reach,
                                                      const JsonPath* path) {
  std::string scratch;
  const auto length = parse_duration(take_word(json, scratch));
  if (!length) return json_mismatch(path, "must be a length of time with its unit, such as 250ms, 30s or 1h30m");
  if (std::chrono::abs(*length) > reach || std::chrono::abs(*length) > Duration::max())
    return json_mismatch(path, "is too long");
  return Duration(std::llround(length->count()));
}

Result<bool> enter_json_container(JsonReader& json, char bracket, const JsonPath* path) {
  if (json.enter(bracket)) return true;
  if (json.raw() == "null") return false;
  return json_mismatch(path, bracket == '[' ? "must be an array" : "must be an object");
}

Result<> decode_json_members(JsonReader& json, void* object, std::span<const MemberReader> members,
                             const JsonPath* path, const MemberSet& elsewhere) {
  if (!json.enter('{')) return json_mismatch(path, "must be an object");
  MemberSet given = elsewhere;
  std::size_t index = 0;
  for (std::string scratch; json.has_more(); ++index) {
    const std::string_view key = json.string(scratch);
    // Most clients keep the order of the members.
    if (index >= members.size() || members[index].info.name() != key) {
      const auto found = std::ranges::find(members, key, [](const MemberReader& each) { return each.info.name(); });
      index = static_cast<std::size_t>(found - members.begin());
    }
    const bool is_known = index != members.size() && !elsewhere[index];
    const JsonPath inner{path, key, is_known ? members[index].info.rules() : nullptr};
    if (!is_known && json.is_strict) DUNLIN_TRY(json.note(json_mismatch(&inner, "is not known").error()));
    if (!is_known) {
      json.skip();
      continue;
    }
    const std::string_view start = json.place();
    if (const Result<> read = members[index].decode(json, object, &inner, given[index]); !read)
      DUNLIN_TRY(json.note_and_skip(read.error(), start));
    given[index] = true;
  }
  for (index = 0; index < members.size(); ++index) {
    if (given[index] || !members[index].info.is_required()) continue;
    const JsonPath inner{path, members[index].info.name()};
    DUNLIN_TRY(json.note(json_mismatch(&inner, "is missing").error()));
  }
  return {};
}

}  // namespace dunlin::http::detail
