#include "server/exchange.hpp"

#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/log.hpp>
#include <dunlin/detail/recover.hpp>

#include "message/access.hpp"
#include "message/failure.hpp"
#include "server/response_stream.hpp"

namespace dunlin::detail {
namespace {

/// A larger body is written from where it is, and more output than this does not wait for the next response.
constexpr std::size_t most_coalesced = std::size_t{32} << 10;

}  // namespace

bool Exchange::run() {
  const Result<> head = read_head();
  if (!head) {
    refuse(head.error());
    return false;
  }
  const bool keep_alive = serve();
  note_cut_off();
  if (!keep_alive) close();
  return keep_alive;
}

Result<> Exchange::read_head() {
  if (DUNLIN_TRY(parser_.parse_head(transport_.input))) return {};
  // Earlier responses must not wait for this request.
  DUNLIN_TRY(transport_.flush());
  const Context ctx = transport_.context().with_timeout(server_.options.header_timeout);
  do {
    const Result<std::size_t> count = transport_.fill(ctx);
    if (count) continue;
    if (count.error() == Errc::deadline_exceeded) return http::fail(408, "the headers came too slowly");
    return http::fail(400, "the connection ended before the headers did");
  } while (!DUNLIN_TRY(parser_.parse_head(transport_.input)));
  return {};
}

/// Returns whether the connection can be used again.
bool Exchange::serve() {
  RequestBody body(parser_, transport_, caller_, server_.options.body_timeout);
  // Reading a body parks, perhaps in another goroutine; so earlier responses go now.
  if (!body.finished() && !transport_.output.empty() && !transport_.flush()) return false;

  const TimePoint start = server_.metrics != nullptr ? now() : TimePoint();
  http::Request request(parser_.head(), body, caller_);
  http::Response response = call_handler(request, body);
  http::Delivery delivery{.status = response.status};
  // Whatever a handler makes of its cancellation, the failure was not the server's.
  if (response.status >= 500 && caller_.hung_up()) delivery.status = http::status_hung_up;
  const bool keep_alive = send(response, request, body, delivery);

  if (server_.metrics != nullptr) {
    server_.metrics->count_request(request.method(), request.route(), delivery.status);
    server_.metrics->time_request(request.route(), now() - start);
  }
  const auto post = [this] { transport_.post(); };  // the response does not wait for a slow log
  const BeforePark hook(post);
  RequestAccess::finish(request, delivery);
  return keep_alive;
}

http::Response Exchange::call_handler(http::Request& request, RequestBody& body) {
  http::Response response = [&] {
    // The responses to earlier pipelined requests wait for this one only as long as it does not park.
    const auto before_park = [this] {
      transport_.post();
      caller_.start_watching();
    };
    const BeforePark hook(before_park);
    return respond_or_recover(server_.handler, request);
  }();
  if (response.status < 200 || response.status > 999) {
    log("{}: {} cannot be a response's status", describe(request), response.status);
    response = status_response(500);
  }

  // A stream may still want the body, and a client cannot be invited once the response has begun.
  if (response.stream) {
    std::ignore = body.invite();
  } else {
    body.discard();
  }
  if (const Error* fault = body.fault()) {
    count_connection_error();
    if (response.status < 400 || response.stream) response = failure_response(*fault);
  }
  return response;
}

bool Exchange::send(http::Response& response, const http::Request& request, RequestBody& body,
                    http::Delivery& delivery) {
  const bool streams = static_cast<bool>(response.stream);
  const bool body_is_settled = body.fault() == nullptr && (body.finished() || streams);
  const ResponseFraming framing = write_head(transport_.output, response, terms(body_is_settled && !drain_.done()));

  if (framing.body != BodyFraming::none && streams) {
    caller_.start_watching();
    send_stream(response.stream, framing, transport_, request, delivery);
  } else if (framing.body != BodyFraming::none) {
    delivery.bytes = response.body.size();
    if (response.body.size() <= most_coalesced) {
      transport_.output.append(response.body);
    } else if (!transport_.flush(transport_.context(), response.body)) {
      delivery = {.status = transport_.context().done() ? delivery.status : http::status_hung_up, .complete = false};
    }
  }
  response.stream = nullptr;  // and with it any goroutine that was reading the body
  if (!delivery.complete) return false;
  if ((transport_.output.size() > most_coalesced || (streams && !body.finished())) && !transport_.flush()) return false;
  if (streams) body.discard();
  return framing.keep_alive && body.finished();
}

ResponseTerms Exchange::terms(bool may_keep_alive) const noexcept {
  return {
      .head_only = parser_.head().method == "HEAD",
      .http_1_0 = parser_.framing().http_1_0,
      .keep_alive = may_keep_alive && parser_.framing().keep_alive,
  };
}

/// Nothing that follows a bad head can be trusted, so the connection ends with the answer.
void Exchange::refuse(const Error& error) {
  count_connection_error();
  const http::Response response = status_response(http::status_of(error), error.message());
  if (server_.metrics != nullptr) server_.metrics->count_request("", "", response.status);
  const std::string_view method = parser_.head().method;
  const bool head_only = method.empty() ? transport_.input.view().starts_with("HEAD ") : method == "HEAD";
  if (write_head(transport_.output, response, {.head_only = head_only}).body != BodyFraming::none) {
    transport_.output.append(response.body);
  }
  transport_.linger();
}

void Exchange::close() {
  // Some clients send a CRLF after a body, and with TLS any may send a close_notify.
  const bool client_is_done = ConnAccess::is_plain(transport_.conn()) && !parser_.framing().keep_alive &&
                              !parser_.framing().has_body && transport_.input.empty();
  if (transport_.context().done()) {
    transport_.post();  // the drain has run out, so the response goes only if it can go at once
  } else if (client_is_done) {
    std::ignore = transport_.flush();
  } else {
    transport_.linger();
  }
}

void Exchange::note_cut_off() noexcept {
  if (transport_.context().done()) server_.cut_off = true;
}

}  // namespace dunlin::detail
