#pragma once

#include <dunlin/http/event_stream.hpp>

#include "core/internal/utf8.hpp"

namespace dunlin::http::detail {

/// Fails if a field could not arrive as it is, or could pass for another.
inline Result<> check_event(const http::Event& event) {
  if (!is_utf8(event.data) || !is_utf8(event.type) || !is_utf8(event.id)) {
    return fail(std::errc::illegal_byte_sequence, "an event must be UTF-8");
  }
  const auto is_one_line = [](std::string_view text) {
    return text.find_first_of(std::string_view("\r\n\0", 3)) == std::string_view::npos;
  };
  if (is_one_line(event.type) && is_one_line(event.id)) return {};
  return fail(std::errc::invalid_argument, "an event's type and id may not have a line break or a NUL");
}

}  // namespace dunlin::http::detail
