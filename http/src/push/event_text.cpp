#include "push/event_text.hpp"

#include <dunlin/detail/utf8.hpp>

namespace dunlin::detail {

Result<> check_event(const http::Event& event) {
  if (!is_utf8(event.data) || !is_utf8(event.type) || !is_utf8(event.id)) {
    return fail(std::errc::illegal_byte_sequence, "an event must be UTF-8");
  }
  const auto is_one_line = [](std::string_view text) {
    return text.find_first_of(std::string_view("\r\n\0", 3)) == std::string_view::npos;
  };
  if (is_one_line(event.type) && is_one_line(event.id)) return {};
  return fail(std::errc::invalid_argument, "an event's type and id may not have a line break or a NUL");
}

std::string format_event(const http::Event& event) {
  std::string text;
  const auto add = [&text](std::string_view name, std::string_view value) {
    text.append(name).append(": ").append(value).push_back('\n');
  };
  if (!event.id.empty()) add("id", event.id);
  if (!event.type.empty()) add("event", event.type);
  // A client ends a line at CR as well as at LF.
  for (std::string_view rest = event.data;;) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    add("data", line);
    rest.remove_prefix(line.size());
    if (rest.empty()) return text + '\n';
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
}

}  // namespace dunlin::detail
