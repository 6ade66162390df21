// Server-sent events, as bytes (the HTML standard, section 9.2).
#pragma once

#include <dunlin/http/event_stream.hpp>

#include <string>

namespace dunlin::detail {

/// Fails if a field could not arrive as it is, or could pass for another.
Result<> check_event(const http::Event& event);

/// Of one that has been checked.
std::string format_event(const http::Event& event);

}  // namespace dunlin::detail
