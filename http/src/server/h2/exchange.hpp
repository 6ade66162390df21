#pragma once

namespace dunlin::detail::h2 {

class Session;
class Stream;

/// One request and its response: the body of a stream's goroutine.
void serve_stream(Session& session, Stream& stream);

}  // namespace dunlin::detail::h2
