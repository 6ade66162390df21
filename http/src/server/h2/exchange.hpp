#pragma once

#include <dunlin/detail/http_namespace.hpp>

namespace dunlin::http::detail::h2 {

class Session;
class Stream;

/// One request and its response: the body of a stream's goroutine.
void serve_stream(Session& session, Stream& stream);

}  // namespace dunlin::http::detail::h2
