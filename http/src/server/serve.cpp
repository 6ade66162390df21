#include <dunlin/core/err_group.hpp>
#include <dunlin/core/log.hpp>
#include <dunlin/http/serve.hpp>

#include "core/internal/log.hpp"
#include "message/route_origins.hpp"
#include "server/connection.hpp"
#include "server/exchange/server.hpp"
#include "server/exchange/tunnel.hpp"

namespace dunlin::http::detail {
namespace {

Result<> check(const http::ServeOptions& options) {
  const auto invalid = [](std::string_view name) {
    return fail(std::errc::invalid_argument, fmt::format("http::serve: {} must be above zero", name));
  };
  if (options.header_timeout <= 0s) return invalid("header_timeout");
  if (options.body_timeout <= 0s) return invalid("body_timeout");
  if (options.write_timeout <= 0s) return invalid("write_timeout");
  if (options.idle_timeout <= 0s) return invalid("idle_timeout");
  if (options.ping_interval <= 0s) return invalid("ping_interval");
  if (options.max_header == 0) return invalid("max_header");
  if (options.max_streams == 0) return invalid("max_streams");
  if (options.stream_window < std::size_t{64} << 10 || options.stream_window > std::size_t{1} << 30) {
    return fail(std::errc::invalid_argument, "http::serve: stream_window must be from 64 KiB to 1 GiB");
  }
  return {};
}

std::string url_of(const net::Listener& listener, std::string_view scheme) {
  const net::Address& address = listener.address();
  if (address.family() == net::Address::Family::local) return address.to_string();
  return fmt::format("{}://{}", scheme, address);
}

Result<> run_server(const Context& ctx, net::Listener listener, HandlerRef handler, const http::ServeOptions& options,
                    std::source_location site) {
  TrustedProxies proxies = DUNLIN_TRY(TrustedProxies::parse(options.trusted_proxies));
  const auto server = std::make_unique<Server>(ctx, handler, options, std::move(proxies), site);
  Result<> result = server->run(std::move(listener), [&](net::Conn conn, Acceptor::Seat seat) {
    go_hibernating<Connection>(site, std::move(conn), std::move(seat));
  });
  // A connection that was only idle, or on its way to closing, lost nothing.
  if (!result && result.error() == Errc::deadline_exceeded && !server->cut_off) return {};
  return result;
}

}  // namespace

Result<> serve_http(const Context& ctx, net::Listener listener, HandlerRef handler, bool is_router,
                    const http::ServeOptions& options, std::source_location site) {
  DUNLIN_TRY(check(options));
  ErrGroup helpers(ctx.without_cancel());  // so that they go on through the drain
  if (options.admin && !options.admin->address.empty()) {
    Result<net::Listener> admin_listener = net::listen(ctx, options.admin->address);
    if (!admin_listener) return fail(admin_listener.error().wrap("the admin port"));
    write_log("listening on {}, admin on {}", url_of(listener, options.tls ? "https" : "http"),
              url_of(*admin_listener, "http"));
    helpers.go(
        [port = *std::move(admin_listener), routes = options.admin->routes(ctx), site](const Context& until) mutable {
          const Result<> served = run_server(
              until, std::move(port), routes,
              {.drain_timeout = 1s, .metrics = false, .priority = Priority::critical, .tracing = false}, site);
          if (!served && !until.done()) log("the admin port has closed: {}", served.error());
        },
        site);
  }

  if (is_router && !options.connect) return run_server(ctx, std::move(listener), handler, options, site);

  // A router names its own routes.
  const RouteOrigins origins;
  const std::string name = fmt::format("to the server at {}:{}", site.file_name(), site.line());
  const auto answer = [&](http::Request& request) {
    const bool is_connect = options.connect && request.method() == "CONNECT";
    if ((is_connect || !is_router) && !origins.enter(request, name)) return refusal_of(request);
    return is_connect ? answer_connect(options, request) : handler(request);
  };
  return run_server(ctx, std::move(listener), answer, options, site);
}

}  // namespace dunlin::http::detail
