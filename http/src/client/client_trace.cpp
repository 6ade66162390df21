#include "client/client_trace.hpp"

#include "client/reply_stream.hpp"
#include "message/grpc_rules.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

void pass_trace_on(const Context& ctx, http::Headers& headers) {
  const trace::Carrier carried = trace::carrier(ctx);
  if (carried.traceparent.empty()) return;
  headers.set("traceparent", carried.traceparent).remove("tracestate");
  if (!carried.tracestate.empty()) headers.add("tracestate", carried.tracestate);
}

}  // namespace

Result<http::StreamingReply> exchange_in_span(const Context& ctx, const http::Url& url, http::ClientRequest& request,
                                              FunctionRef<Result<http::StreamingReply>(const Context&)> exchange) {
  if (is_grpc(request.headers)) {  // a channel has made a span already
    pass_trace_on(ctx, request.headers);
    return exchange(ctx);
  }
  trace::Span span(ctx, request.method, {}, trace::Kind::client);
  pass_trace_on(span, request.headers);
  Result<http::StreamingReply> reply = exchange(span);
  if (!span.is_recording()) return reply;

  // The query, the user and the password are left out.
  trace::set(span, {{"http.request.method", request.method},
                    {"url.full", fmt::format("{}{}", url.origin(), url.path())},
                    {"server.address", url.host}});
  if (const auto port = parse_decimal(std::string_view(url.address).substr(url.address.rfind(':') + 1)))
    trace::set(span, {{"server.port", *port}});
  if (!reply) {
    trace::fail(span, reply.error());
    return reply;
  }
  trace::set(span, {{"http.response.status_code", reply->status}});
  if (reply->status >= 400) {
    trace::fail(span, std::errc::protocol_error);
    trace::set(span, {{"error.type", std::to_string(reply->status)}});
  }
  ReplyStream::of(reply->body).span = std::make_unique<trace::Span>(std::move(span));
  return reply;
}

}  // namespace dunlin::http::detail
