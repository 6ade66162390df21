// Server-sent events, as bytes (the HTML standard, section 9.2).
#pragma once

#include <dunlin/http/event_stream.hpp>

#include <string>

namespace dunlin::http::detail {

/// Of one that has passed `check_event`.
std::string format_event(const http::Event& event);

}  // namespace dunlin::http::detail
