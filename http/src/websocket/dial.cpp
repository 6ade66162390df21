// A client's WebSockets.

#include <dunlin/http/client.hpp>
#include <dunlin/net/dial.hpp>

#include "client/forward_proxy.hpp"
#include "codec/h1/request_writer.hpp"
#include "codec/h1/response_parser.hpp"
#include "codec/ws/keys.hpp"
#include "message/syntax.hpp"
#include "websocket/handshake.hpp"
#include "websocket/reader.hpp"

namespace dunlin {
namespace http::detail::ws {
namespace {

using http::Url;

constexpr std::size_t largest_acceptance = std::size_t{64} << 10;

/// The user's handles share one of these, and the connection's goroutines do not.
struct Ownership {
  explicit Ownership(std::shared_ptr<Link> owned) noexcept : link(std::move(owned)) {}
  Ownership(const Ownership&) = delete;
  Ownership& operator=(const Ownership&) = delete;
  ~Ownership() { link->close({}, Errc::closed); }

  const std::shared_ptr<Link> link;
};

Result<ResponseHead> read_acceptance(const Context& ctx, net::Conn& conn, Buffer& input) {
  ResponseParser parser(largest_acceptance, false);
  for (;;) {
    if (const Result<std::size_t> count = ConnAccess::read(conn, ctx, input); !count) {
      if (count.error() != Errc::eof) return fail(count.error());
      return fail(std::errc::connection_reset, "the server closed the connection");
    }
    if (std::optional<ResponseHead> head = DUNLIN_TRY(parser.parse_head(input))) return *std::move(head);
  }
}

Result<http::WebSocket> open(const Context& ctx, net::Conn conn, const Url& url,
                             const http::WebSocketClientOptions& options) {
  const std::string key = make_handshake_key();
  http::ClientRequest request{.headers = ask_for_upgrade(options, key)};
  url.authorize(request.headers);
  if (!request.headers.contains("User-Agent")) request.headers.add("User-Agent", "dunlin");
  Buffer output;
  DUNLIN_TRY(write_request_head(output, request, url.target, url.authority));
  DUNLIN_TRY(conn.write(ctx, output.view()));

  Buffer input;
  const ResponseHead head = DUNLIN_TRY(read_acceptance(ctx, conn, input));
  Agreement agreed = DUNLIN_TRY(check_acceptance(head, key, request.headers));
  const auto link = Link::make(std::move(conn), Role::client, options.limits, std::move(agreed), Context());
  go_hibernating<Reader>(std::source_location::current(), link, input.view());
  return Access::make({std::make_shared<Ownership>(link), link.get()});
}

Result<net::Conn> connect_to_server(const Context& ctx, const Url& url, const http::WebSocketClientOptions& options) {
  const std::optional<Url> proxy =
      DUNLIN_TRY(proxy_for(options.proxy ? *options.proxy : http::ForwardProxy::from_environment(), url));
  const Url& first = proxy ? *proxy : url;
  net::Conn conn = DUNLIN_TRY(first.secure ? options.tls.dial(ctx, first.address) : net::dial(ctx, first.address));
  if (!proxy) return conn;
  DUNLIN_TRY(open_tunnel(ctx, conn, *proxy, url.address));
  if (!url.secure) return conn;
  return options.tls.connect(ctx, std::move(conn), url.host);
}

/// Checks the arguments, and names the URL in an error. Its query is left out, since it may hold secrets.
Result<http::WebSocket> open_with(const Context& given, std::string_view text,
                                  const http::WebSocketClientOptions& options,
                                  FunctionRef<Result<net::Conn>(const Context&, const Url&)> connect) {
  DUNLIN_TRY(check_options(options.protocols, options.limits));
  const Url url = DUNLIN_TRY(Url::parse_websocket(text));
  const Context ctx = given.with_timeout(options.handshake_timeout);
  Result<net::Conn> conn = connect(ctx, url);
  Result<http::WebSocket> opened = conn ? open(ctx, *std::move(conn), url, options) : fail(conn.error());
  if (opened) return opened;
  return fail(opened.error().wrap(fmt::format("{}://{}{}", url.secure ? "wss" : "ws", url.authority, url.path())));
}

}  // namespace

}  // namespace http::detail::ws

namespace http {

Result<WebSocket> dial_websocket(const Context& ctx, std::string_view url, const WebSocketClientOptions& options) {
  return detail::ws::open_with(ctx, url, options, [&](const Context& limit, const Url& parts) {
    return detail::ws::connect_to_server(limit, parts, options);
  });
}

Result<WebSocket> connect_websocket(const Context& ctx, net::Conn conn, std::string_view url,
                                    const WebSocketClientOptions& options) {
  return detail::ws::open_with(ctx, url, options,
                               [&](const Context&, const Url&) -> Result<net::Conn> { return std::move(conn); });
}

}  // namespace http
}  // namespace dunlin
