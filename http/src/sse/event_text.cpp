#include "sse/event_text.hpp"

namespace dunlin::http::detail {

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

}  // namespace dunlin::http::detail
