#pragma once

#include "h1/conn_caller.hpp"
#include "h1/request_body.hpp"
#include "server/server.hpp"
#include "server/transport.hpp"
#include "wire/request_parser.hpp"
#include "wire/response_writer.hpp"

namespace dunlin::detail {

/// One HTTP/1 request and its response.
class Exchange {
 public:
  /// `clock` carries the end of one pipelined request to the next, as its start.
  Exchange(Server& server, Transport& transport, Acceptor::Seat& seat, TimePoint& clock) noexcept
      : server_(server),
        transport_(transport),
        seat_(seat),
        clock_(clock),
        parser_(server.options.max_header, server.options.max_body),
        caller_(transport, server.options.cancel_on_half_close) {}

  /// Serves the request that starts the input. Returns true if another may follow; the response may then still be in
  /// the output, so that the responses to pipelined requests leave together. Otherwise the connection is ready to
  /// close, or has been passed on to another protocol.
  bool run(bool is_first);

 private:
  bool serve();
  Result<> read_head();
  http::Response call_handler(http::Request& request, RequestBody& body);
  bool send(http::Response& response, const http::Request& request, RequestBody& body, http::Delivery& delivery);
  void switch_protocols(http::Response& response, const http::Request& request);
  [[nodiscard]] bool begins_http2() const noexcept;
  [[nodiscard]] ResponseTerms terms(bool may_keep_alive) const noexcept;
  void refuse(const Error& error);
  void close();
  void end_locals();
  void note_cut_off() noexcept;

  Server& server_;
  Transport& transport_;
  Acceptor::Seat& seat_;
  TimePoint& clock_;
  std::unique_ptr<Upgrade> upgrade_;  // it may have the connection, and so outlives caller_
  RequestParser parser_;
  ConnCaller caller_;
};

}  // namespace dunlin::detail
