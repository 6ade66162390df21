#include <dunlin/core/log.hpp>
#include <dunlin/detail/recover.hpp>
#include <dunlin/detail/respond.hpp>

#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/syntax.hpp"
#include "message/upgrade.hpp"

namespace dunlin::http::detail {

http::Response text_response(std::string body, int status) {
  return {status, HeadersAccess::constant("Content-Type: text/plain; charset=utf-8\r\n"), std::move(body)};
}

http::Response status_response(int status, std::string_view message) {
  // A message may quote the request, so a browser must not guess that it is HTML.
  constexpr std::string_view lines = "Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n";
  return {status, HeadersAccess::constant(lines),
          fmt::format("{}\n", message.empty() ? http::reason_phrase(status) : message)};
}

http::Response busy_response(std::string_view message) {
  http::Response response = status_response(503, message);
  response.headers.add("Retry-After", "1");
  return response;
}

http::Response failure_response(const Error& error) {
  if (!is_status(error) && http::status_of(error) == 503) return busy_response();
  return status_response(http::status_of(error), is_status(error) ? error.message() : "");
}

std::string describe(const http::Request& request) {
  return fmt::format("{} {}", request.method(), request.raw_path());
}

namespace {

void log_failure(const Error& error, const http::Request& request) {
  const Context ctx = RequestAccess::log_context(request);
  log_error(describe(request), error, LogLevel::error, &ctx);
}

[[gnu::noinline]] void answer_panic(const Thrown& thrown, http::Request& request, http::Response& response) {
  const Context ctx = RequestAccess::log_context(request);
  report_panic(thrown, describe(request), &ctx);
  RequestAccess::server_failed(request) = true;
  response = status_response(500);
}

}  // namespace

http::Response error_response(const Error& error, const http::Request& request) {
  if (is_status(error)) {
    if (error.cause() != nullptr && http::status_of(error) >= 500) log_failure(error, request);
    return failure_response(error);
  }
  const Caller& caller = RequestAccess::caller(request);
  if (is_cancellation(error) && caller.server_context().done()) return status_response(503);  // the drain has run out
  if (is_cancellation(error) && caller.hung_up()) return status_response(http::status_hung_up);
  if ((is_cancellation(error) || error == Errc::deadline_exceeded) && RequestAccess::is_overdue(request)) {
    return status_response(http::status_hung_up,
                           fmt::format("the timeout in the {} header has passed", http::timeout_header));
  }

  RequestAccess::server_failed(request) = true;
  if (error != Errc::panicked) log_failure(error, request);  // a panic has been logged where it was recovered
  return failure_response(error);
}

// The frames from here to a handler are kept small, so that a parked request holds one page of stack. So the response
// is made in place, and what is rare has a function of its own.
http::Response respond_or_recover(HandlerRef handler, http::Request& request) {
  http::Response response;
  const Thrown thrown = catch_thrown([&] {
    std::destroy_at(&response);
    ::new (&response) http::Response(handler(request));
  });
  if (thrown) [[unlikely]]
    answer_panic(thrown, request, *std::construct_at(&response));
  return response;
}

}  // namespace dunlin::http::detail

namespace dunlin::http {

void Takeover::Delete::operator()(detail::Upgrade* upgrade) const noexcept {
  delete upgrade;
}

Response shared_bytes(std::shared_ptr<const std::string> bytes, std::string_view content_type) {
  constexpr std::size_t most_copied = std::size_t{16} << 10;  // it then leaves with its head, in one write
  if (!bytes) throw std::invalid_argument("http::shared_bytes was given a null pointer");
  Response response{.headers = {{"Content-Type", content_type}}};
  if (bytes->size() <= most_copied) {
    response.body = *bytes;
    return response;
  }
  response.headers.add("Content-Length", std::to_string(bytes->size()));
  response.stream = [bytes = std::move(bytes)](const Context& ctx, BodyWriter& out) { return out.write(ctx, *bytes); };
  return response;
}

Response redirect(std::string_view location, int status) {
  if (!detail::is_redirect(status)) {
    throw std::invalid_argument(fmt::format("http::redirect takes 301, 302, 303, 307 or 308, not {}", status));
  }
  return {.status = status, .headers = {{"Location", detail::encode_for_url(location, "!#$&'()*+,/:;=?@[]")}}};
}

}  // namespace dunlin::http
