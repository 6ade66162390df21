#include "message/trailers.hpp"

#include <algorithm>
#include <array>

#include "message/syntax.hpp"

namespace dunlin::http::detail {

http::Headers fit_for_trailers(const http::Headers& fields) {
  constexpr auto unfit =
      std::to_array<std::string_view>({"connection", "content-length", "cookie", "host", "keep-alive",
                                       "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"});
  http::Headers kept;
  for (const http::Field field : fields) {
    const auto is_it = [&](std::string_view name) { return equal_in_any_case(name, field.name); };
    if (std::ranges::none_of(unfit, is_it)) kept.add(field.name, field.value);
  }
  return kept;
}

http::Headers trailers_of(const BodySource& source) {
  http::Headers fields;
  for (std::string_view lines = source.finished() ? source.trailer_lines() : ""; !lines.empty();) {
    std::string_view line = take_until(lines, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::string_view name = take_until(line, ':');
    if (is_token(name)) fields.add(name, trim(line));
  }
  return fields.empty() ? fields : fit_for_trailers(fields);
}

}  // namespace dunlin::http::detail
