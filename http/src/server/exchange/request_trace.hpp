// A request's span. Most requests are not sampled, and then this only draws ids, and allocates nothing.
#pragma once

#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include "core/internal/tracing.hpp"

namespace dunlin::http::detail {

/// Continues the caller's trace, or begins one.
[[nodiscard]] TracePosition begin_request_span(const http::Request& request);

/// For a span that has a record.
void end_request_span(const TracePosition& position, const http::Request& request, const http::Delivery& delivery);

}  // namespace dunlin::http::detail
