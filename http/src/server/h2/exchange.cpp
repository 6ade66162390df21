#include "server/h2/exchange.hpp"

#include "codec/h2/response_fields.hpp"
#include "message/failure.hpp"
#include "message/response_rules.hpp"
#include "server/exchange/serve_request.hpp"
#include "server/h2/session.hpp"

namespace dunlin::http::detail::h2 {
namespace {

class DataWriter final : public FramedWriter {
 public:
  DataWriter(Stream& stream, std::optional<std::uint64_t> length, Buffer& unused) noexcept
      : FramedWriter(length ? BodyFraming::counted : BodyFraming::until_close, length.value_or(0), unused),
        stream_(stream) {}

  void end_early() override { stream_.close_write(); }
  bool peer_has_room() const override { return stream_.has_room(); }

 private:
  Result<> flush(const Context& ctx, std::string_view tail) override { return stream_.write(ctx, tail); }

  Stream& stream_;
};

/// `request` may be null only for a response that has no stream.
void send_response(Session& session, Stream& stream, http::Response& response, const http::Request* request,
                   http::Delivery& delivery) {
  const bool head_only = stream.head.method() == "HEAD";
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
      delivery.complete ? stream.finish(writer.take_trailers()) : stream.abort();
    }
  } else {
    delivery.bytes = has_body ? response.body.size() : 0;
    sent = stream.respond(fields.all(), has_body ? std::move(response.body) : std::string());
  }
  response.stream = nullptr;  // and with it any goroutine that was reading the body
  if (!sent)
    delivery = {.status = session.context().done() ? delivery.status : http::status_hung_up, .complete = false};
}

/// The Session sends what is ready whenever a handler parks, and a stream's end disposes of an unread body.
struct StreamCarrier {
  Stream& body() const noexcept { return stream; }
  Stream& caller() const noexcept { return stream; }
  static http::Response while_handling(auto&& handle) { return handle(); }
  static void before_destructors() noexcept {}
  static void while_reporting(auto&& report) { report(); }
  const Error* settle_body(const http::Response& /*response*/) const noexcept { return stream.fault(); }
  void deliver(http::Response& response, const http::Request& request, http::Delivery& delivery) const {
    send_response(session, stream, response, &request, delivery);
  }

  Session& session;
  Stream& stream;
};

}  // namespace

void serve_stream(Session& session, Stream& stream) {
  Server& server = session.server();
  Result<RequestHead> head =
      stream.head.interpret(server.options.max_header, server.options.max_body, server.connect());
  if (!head) {
    http::Response refusal = refusal_of_head(server, head.error());
    http::Delivery ignored;
    send_response(session, stream, refusal, nullptr, ignored);
    return;
  }
  stream.begin(*head);
  StreamCarrier carrier{session, stream};
  TimePoint clock = now();
  head->waited = clock - stream.ready_at;
  serve_request(server, *head, carrier, clock);
}

}  // namespace dunlin::http::detail::h2
