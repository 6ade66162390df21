#pragma once

#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include "server/transport.hpp"
#include "wire/response_writer.hpp"

namespace dunlin::detail {

/// Sends the head that is in the output, and then the body that `stream` writes. Returns whether it is complete;
/// if it is not, the connection must be closed, and the client can tell.
bool send_stream(http::Stream& stream, const ResponseFraming& framing, Transport& transport,
                 const http::Request& request);

}  // namespace dunlin::detail
