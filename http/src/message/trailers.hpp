// The fields that follow a body.
#pragma once

#include <dunlin/detail/request_parts.hpp>
#include <dunlin/http/headers.hpp>

namespace dunlin::http::detail {

/// Without those that frame or route a message, which mean nothing after it (RFC 9110, section 6.5.1).
http::Headers fit_for_trailers(const http::Headers& fields);

inline std::unexpected<Error> no_room_for_trailers() {
  return fail(std::errc::invalid_argument, "a body with a Content-Length cannot have trailers");
}

/// Those that are fit; or none, if `source` has not finished.
http::Headers trailers_of(const BodySource& source);

}  // namespace dunlin::http::detail
