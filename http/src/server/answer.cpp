#include "server/answer.hpp"

#include <dunlin/detail/log.hpp>
#include <dunlin/detail/recover.hpp>

#include "message/access.hpp"
#include "message/failure.hpp"

namespace dunlin::detail {

http::Response ask_handler(const Server& server, http::Request& request) {
  http::Response response = respond_or_recover(server.handler, request);
  if (response.status >= 200 && response.status <= 999) [[likely]]
    return response;
  if (response.status != 101 || !response.upgrade || request.version() != "HTTP/1.1") {
    log("{}: {} cannot be a response's status", describe(request), response.status);
    response = status_response(500);
  }
  return response;
}

void overrule(http::Response& response, const Error& fault_of_body) {
  count_connection_error();
  if (response.status < 400 || response.stream) response = failure_response(fault_of_body);
}

http::Response refusal_of_head(const Server& server, const Error& error) {
  count_connection_error();
  http::Response response = status_response(http::status_of(error), error.message());
  if (server.metrics != nullptr) server.metrics->count_refusal(response.status);
  return response;
}

void run_stream(http::Stream& stream, FramedWriter& writer, const http::Request& request, http::Delivery& delivery) {
  Result<> result;
  const Result<> survived = recover([&] { result = stream(RequestAccess::stream_context(request), writer); },
                                    [&] { return fmt::format("the stream of {}", describe(request)); });
  if (survived && result) result = writer.finish();
  delivery.bytes = writer.written();
  delivery.complete = survived && result;
  if (delivery.complete) return;

  const Caller& caller = RequestAccess::caller(request);
  const bool caller_left = writer.connection_lost() || (!result && caller.hung_up() && is_cancellation(result.error()));
  if (caller_left && !caller.server_context().done()) delivery.status = http::status_hung_up;
  if (!result && !caller_left && result.error() != Errc::canceled) {
    log("the stream of {} failed: {}", describe(request), printable(result.error().message()));
  }
}

}  // namespace dunlin::detail
