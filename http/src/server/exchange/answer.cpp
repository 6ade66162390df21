#include "server/exchange/answer.hpp"

#include <dunlin/detail/recover.hpp>

#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// Any caller can end its request's Context, so what follows from that must raise no alarm and stay out of caches. A
/// handler may have turned the Context's error into any status, or into a 200 with something missing.
void excuse_if_caller_gave_up(http::Response& response, const http::Request& request) {
  const bool is_overdue = RequestAccess::is_overdue(request);
  if (is_overdue && response.status >= 500 && !RequestAccess::server_failed(request)) {
    response.status = http::status_hung_up;
  }
  if (is_overdue || response.status == http::status_hung_up || RequestAccess::caller(request).hung_up()) {
    response.headers.set("Cache-Control", "no-store");
  }
}

/// Whether middleware put it there for whatever the response turned out to be.
bool is_about_the_exchange(std::string_view name) {
  const std::string lower = in_lower_case(name);
  return lower.starts_with("access-control-") || lower == "vary" || lower == "x-request-id";
}

void replace(http::Response& response, http::Response refusal) {
  for (const http::Field field : response.headers) {
    if (is_about_the_exchange(field.name)) refusal.headers.add(field.name, field.value);
  }
  response = std::move(refusal);
}

[[gnu::noinline]] void judge(http::Response& response, http::Request& request) {
  if (response.status >= 200 && response.status <= 999) {
    excuse_if_caller_gave_up(response, request);
  } else if (response.status != 101 || !response.takeover || request.version() != "HTTP/1.1") {
    const Context ctx = RequestAccess::log_context(request);
    log_error(describe(request),
              {std::errc::invalid_argument, fmt::format("{} cannot be a response's status", response.status)},
              LogLevel::error, &ctx);
    response = status_response(500);
  }
}

}  // namespace

http::Response ask_handler(HandlerRef handler, http::Request& request) {
  http::Response response = respond_or_recover(handler, request);
  if (response.status < 200 || response.status >= 400 || RequestAccess::head(request).deadline != never) [[unlikely]]
    judge(response, request);
  return response;
}

void overrule(http::Response& response, const Error& fault_of_body) {
  count_connection_error();
  if (response.status >= 400 && response.status < 500 && !response.stream) return;
  replace(response, failure_response(fault_of_body));
}

void count_reply(Allowance& allowance, http::Response& response, const http::Request& request) {
  // Another request may have changed something, and only its reply can say so.
  const bool can_be_repeated = request.method() == "GET" || request.method() == "HEAD";
  if (allowance.try_hold(response.body.size(), !can_be_repeated)) return;
  const Error error(Errc::full, "the memory budget has no room for the reply");
  const Context ctx = RequestAccess::log_context(request);
  log_error(describe(request), error, LogLevel::warning, &ctx);
  std::string().swap(response.body);  // an assignment would keep its memory
  replace(response, failure_response(error));
}

http::Response refusal_of_head(const Server& server, const Error& error) {
  count_connection_error();
  http::Response response = status_response(http::status_of(error), error.message());
  if (server.metrics != nullptr) server.metrics->count_refusal(response.status);
  return response;
}

void run_stream(http::Stream& stream, FramedWriter& writer, const http::Request& request, http::Delivery& delivery) {
  Result<> result;
  const Context ctx = RequestAccess::stream_context(request);
  const Result<> survived = recover([&] { result = stream(ctx, writer); },
                                    [&] { return fmt::format("the stream of {}", describe(request)); }, &ctx);
  if (survived && result) result = writer.finish();
  delivery.bytes = writer.written();
  delivery.complete = survived && result;
  if (delivery.complete) return;

  const Caller& caller = RequestAccess::caller(request);
  const bool caller_left = writer.connection_lost() || (!result && caller.hung_up() && is_cancellation(result.error()));
  if (caller_left && !caller.server_context().done()) delivery.status = http::status_hung_up;
  if (!result && !caller_left && result.error() != Errc::canceled) {
    log_error(fmt::format("the stream of {} failed", describe(request)), result.error(), LogLevel::error, &ctx);
  }
}

}  // namespace dunlin::http::detail
