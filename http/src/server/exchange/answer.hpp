// The steps of answering a request that do not depend on the protocol.
#pragma once

#include "message/framed_writer.hpp"
#include "server/exchange/server.hpp"

namespace dunlin::http::detail {

/// The handler's response; or a 500, if it panicked or gave a status that cannot be sent; or a 499, if it failed
/// because the caller's time ran out.
http::Response ask_handler(HandlerRef handler, http::Request& request);

/// A handler that did not notice that its request's body was bad has not succeeded; nor has the server failed.
void overrule(http::Response& response, const Error& fault_of_body);

/// Counts the response's body against the memory budget while the client reads it; or, past that, replaces it with a
/// 503.
void count_reply(Allowance& allowance, http::Response& response, const http::Request& request);

/// The response to a head that the parser has refused.
http::Response refusal_of_head(const Server& server, const Error& error);

/// Has `stream` write the body, and notes in `delivery` how that went. If it is not complete, the caller must see to
/// it that the client can tell.
void run_stream(http::Stream& stream, FramedWriter& writer, const http::Request& request, http::Delivery& delivery);

}  // namespace dunlin::http::detail
