// The request is written out and parsed again, so that a handler sees what it would see from a socket.
#include <dunlin/core/local.hpp>
#include <dunlin/detail/recover.hpp>
#include <dunlin/http/test.hpp>

#include "codec/h1/request_parser.hpp"
#include "codec/h1/request_writer.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/syntax.hpp"
#include "message/whole_body.hpp"
#include "server/exchange/answer.hpp"

namespace dunlin::detail {
namespace {

class LocalCaller final : public Caller {
 public:
  explicit LocalCaller(const Context& ctx) : ctx_(ctx) {}

  const Context& server_context() const noexcept override { return background_; }
  const Context& context() override { return ctx_; }
  bool hung_up() const noexcept override { return ctx_.done() && ctx_.check().error() == Errc::canceled; }
  Context ignoring_hangup(const Context& ctx) const noexcept override { return ctx; }
  const net::Address& address() const noexcept override { return address_; }
  std::optional<net::TlsInfo> tls() const override { return std::nullopt; }

 private:
  const Context& ctx_;
  const Context background_;
  const net::Address address_ = *net::Address::parse("127.0.0.1:1");
};

class RefusedBody final : public BodySource {
 public:
  explicit RefusedBody(std::size_t limit) : fault(body_too_large(limit).error()) {}

  Result<std::string_view> next(const Context& /*ctx*/) override { return fail(fault); }
  [[nodiscard]] bool finished() const noexcept override { return false; }

  const Error fault;
};

/// Runs `stream`, if there is one, and leaves what it wrote in `body`.
Result<> gather(const Context& ctx, http::Stream stream, std::string& body) {
  struct Gatherer final : http::BodyWriter {
    Result<> write(const Context& write_ctx, std::string_view piece) override {
      DUNLIN_TRY(write_ctx.check());
      bytes += piece;
      return {};
    }

    std::string bytes;
  };
  if (!stream) return {};
  Gatherer gatherer;
  Result<> result;
  DUNLIN_TRY(recover([&] { result = stream(ctx, gatherer); }, [] { return "a stream"; }));
  body = std::move(gatherer.bytes);
  return result;
}

http::Reply to_reply(http::Response response, std::string url) {
  return {response.status, std::move(response.headers), std::move(response.body), std::move(url)};
}

}  // namespace

Result<http::Reply> call_handler(const Context& ctx, HandlerRef handler, http::ClientRequest request,
                                 const http::ServeOptions& options) {
  DUNLIN_TRY(gather(ctx, std::exchange(request.stream, nullptr), request.body));
  Buffer bytes;
  const std::string target = encode_for_url(request.url.empty() ? "/" : request.url, "!$&'()*+,;=:@/?[]");
  DUNLIN_TRY(write_request_head(bytes, request, target, "localhost"));
  RequestParser parser(options.max_header, options.max_body);
  if (const Result<bool> parsed = parser.parse_head(bytes); !parsed) {
    return to_reply(failure_response(parsed.error()), request.url);
  }

  LocalCaller caller(ctx);
  WholeBody body(request.body);
  RefusedBody refused(options.max_body);
  const bool is_refused = parser.head().body_is_too_large;
  const FreshLocals locals;
  http::Request received =
      RequestAccess::make(parser.head(), is_refused ? static_cast<BodySource&>(refused) : body, caller);
  http::Response response = ask_handler(handler, received);
  if (is_refused) overrule(response, refused.fault);
  if (request.method == "HEAD") response = {.status = response.status, .headers = std::move(response.headers)};
  const Result<> streamed =
      gather(RequestAccess::stream_context(received), std::exchange(response.stream, nullptr), response.body);
  RequestAccess::finish(received, {response.status, response.body.size(), streamed.has_value()});
  DUNLIN_TRY(streamed);
  return to_reply(std::move(response), request.url);
}

}  // namespace dunlin::detail
