#include <dunlin/http/serve.hpp>

#include "server/connection.hpp"
#include "server/exchange/server.hpp"

namespace dunlin::detail {
namespace {

Result<> check(const http::ServeOptions& options) {
  const auto invalid = [](std::string_view name) {
    return fail(std::errc::invalid_argument, fmt::format("http::serve: {} must be above zero", name));
  };
  if (options.header_timeout <= 0s) return invalid("header_timeout");
  if (options.body_timeout <= 0s) return invalid("body_timeout");
  if (options.write_timeout <= 0s) return invalid("write_timeout");
  if (options.idle_timeout <= 0s) return invalid("idle_timeout");
  if (options.max_header == 0) return invalid("max_header");
  if (options.max_streams == 0) return invalid("max_streams");
  if (options.stream_window < std::size_t{64} << 10 || options.stream_window > std::size_t{1} << 30) {
    return fail(std::errc::invalid_argument, "http::serve: stream_window must be from 64 KiB to 1 GiB");
  }
  return {};
}

}  // namespace

Result<> serve_http(const Context& ctx, net::Listener listener, HandlerRef handler, const http::ServeOptions& options,
                    std::source_location site) {
  DUNLIN_TRY(check(options));
  const auto server = std::make_unique<Server>(ctx, handler, options, site);
  Result<> result = server->acceptor.run(std::move(listener), [&](net::Conn conn, Acceptor::Seat seat) {
    go_hibernating(std::make_unique<Connection>(*server, std::move(conn), std::move(seat)), site);
  });
  // A connection that was only idle, or on its way to closing, lost nothing.
  if (!result && result.error() == Errc::deadline_exceeded && !server->cut_off) return {};
  return result;
}

}  // namespace dunlin::detail
