#pragma once

#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include "codec/h1/response_writer.hpp"
#include "server/exchange/transport.hpp"

namespace dunlin::http::detail {

/// Sends the head that is in the output, and then the body that `stream` writes, and notes in `delivery` how that went.
/// If it is not complete the connection must be closed, and the client can tell.
void send_stream(http::Stream& stream, const ResponseFraming& framing, Transport& transport,
                 const http::Request& request, http::Delivery& delivery);

}  // namespace dunlin::http::detail
