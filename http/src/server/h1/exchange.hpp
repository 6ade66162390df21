#pragma once

#include "codec/h1/request_parser.hpp"
#include "codec/h1/response_writer.hpp"
#include "message/upgrade.hpp"
#include "server/exchange/server.hpp"
#include "server/exchange/transport.hpp"
#include "server/h1/conn_caller.hpp"
#include "server/h1/request_body.hpp"

namespace dunlin::http::detail {

/// What one pipelined request passes to the next. That one is not ready until this one has been answered, but it has
/// waited for a P just as long.
struct Timing {
  TimePoint clock;  // the present; or zero, if a park may have come between
  Duration waited;
};

/// One HTTP/1 request and its response.
class Exchange {
 public:
  Exchange(Server& server, Transport& transport, Acceptor::Seat& seat, Timing& timing) noexcept
      : server_(server),
        transport_(transport),
        seat_(seat),
        timing_(timing),
        parser_(server.options.max_header, server.options.max_body, server.connect()),
        caller_(transport, server.options.cancel_on_half_close) {}

  /// Of the request that starts the input. One of the next two follows.
  Result<> read_head();

  /// Returns true if another request may follow; the response may then still be in the output, so that the responses to
  /// pipelined requests leave together. Otherwise the connection is ready to close, or has been taken over.
  bool serve();

  /// Nothing that follows a bad head can be trusted, so the connection ends with the answer.
  void refuse(const Error& error);

 private:
  struct Carrier;

  bool answer();
  bool send(http::Response& response, const http::Request& request, RequestBody& body, http::Delivery& delivery);
  void switch_protocols(http::Response& response, const http::Request& request, http::Delivery& delivery);
  [[nodiscard]] ResponseTerms terms(bool may_keep_alive) const noexcept;
  void post_and_lose_time();
  void close();

  Server& server_;
  Transport& transport_;
  Acceptor::Seat& seat_;
  Timing& timing_;
  Upgrade::Pointer upgrade_;  // it may have the connection, and so outlives caller_
  RequestParser parser_;
  ConnCaller caller_;
};

}  // namespace dunlin::http::detail
