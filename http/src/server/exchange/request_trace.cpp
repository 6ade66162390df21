#include "server/exchange/request_trace.hpp"

#include <fmt/ranges.h>

#include "message/access.hpp"
#include "message/grpc_rules.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {

TracePosition begin_request_span(const http::Request& request) {
  std::optional<TracePosition> caller;
  if (const std::vector<std::string_view> given = request.headers().all("traceparent"); given.size() == 1) {
    caller = parse_trace_headers(given.front(), fmt::to_string(fmt::join(request.headers().all("tracestate"), ",")));
  }
  TracePosition position = begin_span(caller ? &*caller : nullptr);
  if (position.record) {
    position.record->start -= std::chrono::duration_cast<SpanRecord::Time::duration>(request.waited());
    position.record->earlier_waits_for_p -= request.waited();
  }
  return position;
}

// The query and the other headers are left out, since they may hold secrets.
void end_request_span(const TracePosition& position, const http::Request& request, const http::Delivery& delivery) {
  SpanRecord& span = *position.record;
  const std::string_view route = request.route();
  span.kind = trace::Kind::server;
  span.name = route.empty() ? std::string(request.method()) : fmt::format("{} {}", request.method(), route);
  span.set({{"http.request.method", request.method()},
            {"url.path", request.raw_path()},
            {"url.scheme", request.tls() ? "https" : "http"},
            {"http.response.status_code", delivery.status},
            {"network.protocol.version", request.version().substr(request.version().find('/') + 1)},
            {"client.address", request.client_address().host()}});
  if (!route.empty()) span.set({{"http.route", route}});
  if (const auto agent = request.headers().get("User-Agent")) span.set({{"user_agent.original", *agent}});
  const Context ctx = RequestAccess::log_context(request);
  if (const std::string* id = ctx.value(request_id_key)) span.set({{"dunlin.request_id", *id}});
  if (const std::size_t slash = route.rfind('/');
      is_grpc(request.headers()) && route == request.raw_path() && slash != 0) {
    span.name = route.substr(1);
    span.set(
        {{"rpc.system", "grpc"}, {"rpc.service", route.substr(1, slash - 1)}, {"rpc.method", route.substr(slash + 1)}});
  }
  if (delivery.status >= 500) span.fail(std::to_string(delivery.status));
  if (!delivery.complete && delivery.status < 400) span.fail("aborted");
  end_span(position.record);
}

}  // namespace dunlin::http::detail
