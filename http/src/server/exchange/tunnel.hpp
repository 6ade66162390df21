#pragma once

#include <dunlin/http/serve.hpp>

namespace dunlin::http::detail {

/// Passes a CONNECT to the server's handler for those.
http::Response answer_connect(const http::ServeOptions& options, http::Request& request);

}  // namespace dunlin::http::detail
