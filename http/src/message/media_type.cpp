#include "message/media_type.hpp"

namespace dunlin::http::detail {
namespace {

/// `rest` starts after the opening quote. Some clients send a Windows path as it is, so a backslash escapes only what
/// has to be escaped.
std::string take_quoted(std::string_view& rest) {
  std::string text;
  for (; !rest.empty() && rest.front() != '"'; rest.remove_prefix(1)) {
    if (rest.starts_with("\\\"") || rest.starts_with("\\\\")) rest.remove_prefix(1);
    text += rest.front();
  }
  take_until(rest, ';');
  return text;
}

}  // namespace

std::optional<std::string> find_parameter(std::string_view field, std::string_view name) {
  take_until(field, ';');
  while (!field.empty()) {
    const std::size_t end = field.find_first_of("=;");
    if (end == std::string_view::npos) break;
    const std::string_view key = trim(field.substr(0, end));
    const bool has_value = field[end] == '=';
    field = trim(field.substr(end + 1));
    if (!has_value) continue;
    const bool quoted = field.starts_with('"');
    if (quoted) field.remove_prefix(1);
    std::string value = quoted ? take_quoted(field) : std::string(trim(take_until(field, ';')));
    if (equal_in_any_case(key, name)) return value;
  }
  return std::nullopt;
}

bool accepts_coding(const http::Headers& request, std::string_view coding) {
  bool by_wildcard = false;
  for (std::string_view list : request.all("Accept-Encoding")) {
    while (!list.empty()) {
      const std::string_view item = take_until(list, ',');
      const bool wanted = find_parameter(item, "q").value_or("1").find_first_not_of("0.") != std::string::npos;
      if (equal_in_any_case(without_parameters(item), coding)) return wanted;
      if (without_parameters(item) == "*") by_wildcard = wanted;
    }
  }
  return by_wildcard;
}

}  // namespace dunlin::http::detail
