#include "h2/exchange.hpp"

#include <boost/container/small_vector.hpp>

#include "h2/session.hpp"
#include "message/access.hpp"
#include "message/date.hpp"
#include "message/failure.hpp"
#include "message/syntax.hpp"
#include "server/answer.hpp"
#include "wire/request_parser.hpp"
#include "wire/response_writer.hpp"

namespace dunlin::detail::h2 {
namespace {

/// A client must refuse a response that has one of these (RFC 9113, section 8.2.2).
bool speaks_of_connection(std::string_view name) noexcept {
  constexpr std::array<std::string_view, 6> names = {"connection",        "keep-alive", "proxy-connection",
                                                     "transfer-encoding", "upgrade",    "te"};
  return std::ranges::any_of(names, [name](std::string_view each) { return equal_in_any_case(name, each); });
}

/// Views of a response's headers, and of the fields that the server adds.
class ResponseFields {
 public:
  ResponseFields(const http::Response& response, bool head_only) : status_(response.status) {
    fields_.push_back(to_field(":status", {status_.data(), status_.size()}));
    std::optional<std::uint64_t> declared;
    bool dated = false;
    for (const http::Field field : response.headers) {
      if (equal_in_any_case(field.name, "content-length")) {
        declared = parse_decimal(field.value);
      } else if (speaks_of_connection(field.name)) {
        asks_to_close |= equal_in_any_case(field.name, "connection") && has_token(field.value, "close");
      } else {
        dated |= equal_in_any_case(field.name, "date");
        fields_.push_back(to_field(field.name, field.value));
      }
    }
    if (!dated) fields_.push_back(to_field("date", {date_.data(), date_.size()}));
    length = content_length(response, declared, head_only);
    if (!length) return;
    const fmt::format_int& digits = length_digits_.emplace(*length);
    fields_.push_back(to_field("content-length", {digits.data(), digits.size()}));
  }
  ResponseFields(const ResponseFields&) = delete;
  ResponseFields& operator=(const ResponseFields&) = delete;
  ~ResponseFields() = default;

  [[nodiscard]] std::span<const nghttp2_nv> all() const noexcept { return {fields_.data(), fields_.size()}; }

  std::optional<std::uint64_t> length;
  bool asks_to_close = false;

 private:
  const fmt::format_int status_;
  const DateText date_ = current_date();
  std::optional<fmt::format_int> length_digits_;
  boost::container::small_vector<nghttp2_nv, 8> fields_;
};

class DataWriter final : public FramedWriter {
 public:
  DataWriter(Stream& stream, std::optional<std::uint64_t> length, Buffer& unused) noexcept
      : FramedWriter(length ? BodyFraming::counted : BodyFraming::until_close, length.value_or(0), unused),
        stream_(stream) {}

  bool has_room() const override { return stream_.has_room(); }

 private:
  Result<> flush(const Context& ctx, std::string_view tail) override { return stream_.write(ctx, tail); }

  Stream& stream_;
};

/// `request` may be null only for a response that has no stream.
void send_response(Session& session, Stream& stream, http::Response& response, bool head_only,
                   const http::Request* request, http::Delivery& delivery) {
  const ResponseFields fields(response, head_only);
  if (fields.asks_to_close) session.refuse_more();
  const bool has_body = !head_only && may_have_body(response.status);

  Result<> sent;
  if (has_body && response.stream) {
    sent = stream.begin_response(fields.all());
    if (sent) {
      Buffer unused;
      DataWriter writer(stream, fields.length, unused);
      run_stream(response.stream, writer, *request, delivery);
      delivery.complete ? stream.finish() : stream.abort();
    }
  } else {
    delivery.bytes = has_body ? response.body.size() : 0;
    sent = stream.respond(fields.all(), has_body ? std::move(response.body) : std::string());
  }
  response.stream = nullptr;  // and with it any goroutine that was reading the body
  if (!sent)
    delivery = {.status = session.context().done() ? delivery.status : http::status_hung_up, .complete = false};
}

}  // namespace

void serve_stream(Session& session, Stream& stream) {
  Server& server = session.server();
  RequestParser parser(server.options.max_header, server.options.max_body);
  const bool head_only = stream.head.view().starts_with("HEAD ");
  if (const Result<bool> parsed = parser.parse_head(stream.head); !parsed.value_or(false)) {
    http::Response refusal = refusal_of_head(server, parsed ? http::fail(400).error() : parsed.error());
    http::Delivery ignored;
    send_response(session, stream, refusal, head_only, nullptr, ignored);
    return;
  }
  if (parser.framing().expects_continue) stream.expect_continue();
  if (parser.head().body_is_too_large) stream.refuse_body(body_too_large(server.options.max_body));
  RequestHead head = parser.head();
  head.version = "HTTP/2";

  const RequestMeter meter(server);
  http::Request request = RequestAccess::make(head, stream, stream);
  http::Response response = ask_handler(server.handler, request);
  if (const Error* fault = stream.fault()) overrule(response, *fault);
  http::Delivery delivery = begin_delivery(response, stream);
  send_response(session, stream, response, head_only, &request, delivery);
  meter.record(request, delivery);
  RequestAccess::finish(request, delivery);
  if (session.context().done()) server.cut_off = true;
}

}  // namespace dunlin::detail::h2
