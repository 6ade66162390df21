#include "config/settings_file.hpp"

#include <dunlin/http/json.hpp>

#include <cstdio>
#include <memory>

#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

constexpr std::size_t largest_settings_file = std::size_t{1} << 20;

std::unexpected<Error> bad_file(std::string_view place, std::string_view why) {
  return dunlin::fail(std::errc::invalid_argument, fmt::format("{}: {}", place, why));
}

std::string text_of_value(const boost::json::value& value) {
  return value.is_string() ? std::string(value.get_string()) : encode_json_text(value);
}

void flatten(const boost::json::object& object, const std::string& prefix, const std::string& path,
             FunctionRef<bool(std::string_view)> is_setting, std::vector<GivenSetting>& all) {
  for (const auto& [key, value] : object) {
    const std::string name = prefix + std::string(key);
    if (value.is_object() && !is_setting(name)) {
      flatten(value.get_object(), name + '.', path, is_setting, all);
    } else if (!value.is_null()) {
      all.push_back({name, path, {text_of_value(value)}});
    }
  }
}

/// In double quotes, a backslash works as in JSON. In single quotes, it is itself. A comment needs a space before it.
std::optional<std::string> value_in_line(std::string_view text) {
  const std::string_view unquoted = trim(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  text = trim(text);
  if (!text.starts_with('"') && !text.starts_with('\'')) return std::string(unquoted);
  std::size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text.front() == '"' && text[end] == '\\' ? 2U : 1U;
  if (end >= text.size()) return std::nullopt;
  if (const std::string_view rest = trim(text.substr(end + 1)); !rest.empty() && !rest.starts_with('#'))
    return std::nullopt;
  if (text.front() == '\'') return std::string(text.substr(1, end - 1));
  Result<std::string> unescaped = http::parse_json<std::string>(text.substr(0, end + 1));
  return unescaped ? std::optional(*std::move(unescaped)) : std::nullopt;
}

Result<std::vector<GivenSetting>> parse_lines(std::string_view text, const std::string& path) {
  std::vector<GivenSetting> all;
  std::string section;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    line = trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::string place = fmt::format("{}, line {}", path, number);
    if (line.starts_with('[') && line.contains(']')) {
      section = fmt::format("{}.", trim(line.substr(1, line.find(']') - 1)));
      continue;
    }
    if (constexpr std::string_view word = "export "; line.starts_with(word)) line.remove_prefix(word.size());
    static constexpr Alphabet of_names("_-.");
    const bool has_value = line.contains('=');
    const std::string_view name = trim(take_until(line, '='));
    if (!has_value || name.empty() || !of_names.spells(name)) return bad_file(place, "a line must be name = value");
    std::optional<std::string> value = value_in_line(line);
    if (!value) return bad_file(place, "the quotes or a backslash in the value are wrong");
    all.push_back({section + std::string(name), place, {*std::move(value)}});
  }
  return all;
}

}  // namespace

// There is no runtime yet, whose file calls could be used.
Result<std::string> read_text_file(const std::string& path, std::string_view place) {
  const std::unique_ptr<std::FILE, decltype([](std::FILE* open) { std::ignore = std::fclose(open); })> file(
      std::fopen(path.c_str(), "re"));
  std::string text(largest_settings_file + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) return bad_file(place, system_error(errno).message());
  if (text.size() > largest_settings_file) return bad_file(place, "the file is larger than 1 MiB");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return bad_file(place, "the file must be UTF-8, not UTF-16");
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

Result<std::vector<GivenSetting>> read_settings_file(const std::string& path,
                                                     FunctionRef<bool(std::string_view)> is_setting) {
  const std::string text = DUNLIN_TRY(read_text_file(path, path));
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos || text[start] != '{') return parse_lines(text, path);
  const Result<boost::json::object> json = http::parse_json<boost::json::object>(text);
  if (!json) return bad_file(path, json.error().message());
  std::vector<GivenSetting> all;
  flatten(*json, "", path, is_setting, all);
  return all;
}

}  // namespace dunlin::http::detail
