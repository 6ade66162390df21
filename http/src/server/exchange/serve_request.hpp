// A request's life, from its head to its line in the log, whatever the protocol.
#pragma once

#include <dunlin/core/defer.hpp>
#include <dunlin/core/local.hpp>

#include <concepts>

#include "core/internal/incidents.hpp"
#include "core/internal/request_scope.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/grpc_rules.hpp"
#include "server/exchange/answer.hpp"
#include "server/exchange/request_trace.hpp"

namespace dunlin::http::detail {

/// A protocol's side of one request. It is a concept so that these calls are inlined.
template <class T>
concept RequestCarrier = requires(T& carrier, http::Response& response, const http::Request& request,
                                  http::Delivery& delivery, http::Response (&handle)(), void (&report)()) {
  { carrier.body() } -> std::convertible_to<BodySource&>;
  { carrier.caller() } -> std::convertible_to<Caller&>;
  // These two call their argument, which is the user's code, and may hold nothing back while that parks.
  { carrier.while_handling(handle) } -> std::same_as<http::Response>;
  carrier.while_reporting(report);
  // The destructors of the request's Locals are about to run, and may be slow.
  carrier.before_destructors();
  // The handler has returned. Gives the reason, if the client is to blame for a body that could not be read.
  { carrier.settle_body(response) } -> std::same_as<const Error*>;
  // Sends the response, and notes how that went.
  carrier.deliver(response, request, delivery);
};

/// `head.waited` is how long the request had been ready at `clock`, which becomes the time of its end.
template <RequestCarrier Carrier>
void serve_request(Server& server, RequestHead& head, Carrier& carrier, TimePoint& clock) {
  const TimePoint ready_at = clock - head.waited;
  if (head.deadline != never) head.deadline -= head.waited;
  RequestScope scope(ready_at, head.method, head.path);
  std::optional<TracePosition> traced;
  // The next request may have this goroutine too, and behind a proxy it is another user's.
  const Defer forget([&] {
    if (!has_locals()) [[likely]]
      return;
    carrier.before_destructors();
    destroy_locals();
    if (carrier.caller().server_context().done()) server.cut_off = true;
  });
  head.body_timeout = server.options.body_timeout;
  head.priority = server.options.priority;
  head.trusted_proxies = &server.trusted_proxies;
  http::Request request = RequestAccess::make(head, carrier.body(), carrier.caller());
  head.trace = nullptr;
  if (trace::is_on() && server.options.tracing) [[unlikely]]
    head.trace = &traced.emplace(begin_request_span(request));
  http::Response response = carrier.while_handling([&] { return ask_handler(server.handler, request); });
  scope.end_handler();
  head.is_answered = true;
  Allowance reply;
  if (response.body.size() > Allowance::uncounted) [[unlikely]]
    count_reply(reply, response, request);
  if (const Error* fault = carrier.settle_body(response)) {
    overrule(response, *fault);
  } else if (head.body_is_too_large()) [[unlikely]] {
    overrule(response, body_too_large(head.max_body).error());
  }

  // Whatever a handler makes of its cancellation, the failure was not the server's.
  const bool is_excused = response.status >= 500 && carrier.caller().hung_up();
  http::Delivery delivery{.status = is_excused ? http::status_hung_up : response.status};
  if (response.status >= 300) [[unlikely]]
    restate_for_grpc(response, request);
  const bool is_meant_to_last = response.stream || response.takeover;
  carrier.deliver(response, request, delivery);

  clock = now();
  const Refusal refusal = RequestAccess::refusal(request);
  if (refusal == Refusal::none) scope.note_cost(clock - ready_at - head.waited);
  if (server.metrics != nullptr) {
    server.metrics->count_request(request.method(), request.route(), delivery.status, clock - ready_at, head.waited);
    if (refusal != Refusal::none) server.metrics->count_shed(refusal);
    if (clock - ready_at > slow_request && !is_meant_to_last) [[unlikely]]
      scope.note_slow(clock - ready_at, delivery.status);
  }
  carrier.while_reporting([&] {
    RequestAccess::finish(request, delivery);
    if (traced && traced->record) [[unlikely]]
      end_request_span(*traced, request, delivery);
  });
  if (carrier.caller().server_context().done()) server.cut_off = true;
}

}  // namespace dunlin::http::detail
