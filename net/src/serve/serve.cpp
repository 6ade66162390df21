#include <dunlin/core/go.hpp>
#include <dunlin/detail/acceptor.hpp>
#include <dunlin/detail/conn_access.hpp>
#include <dunlin/detail/log.hpp>
#include <dunlin/detail/recover.hpp>
#include <dunlin/net/serve.hpp>

namespace dunlin::detail {
namespace {

bool is_connection_error(const Error& error) noexcept {
  return error == Errc::deadline_exceeded || error == Errc::too_large || error == std::errc::connection_reset ||
         error == std::errc::broken_pipe || error == std::errc::timed_out || error == std::errc::not_connected ||
         error == std::errc::connection_aborted || error == std::errc::host_unreachable ||
         error == std::errc::network_unreachable || error == std::errc::protocol_error;
}

/// A million resets must not write a million lines.
void report(const Error& error, const net::Address& remote) {
  if (error == Errc::eof || error == Errc::closed || error == Errc::canceled) return;
  if (is_connection_error(error)) {
    count_connection_error();
  } else {
    log("connection from {}: {}", printable(remote.to_string()), printable(error.message()));
  }
}

void handle(ConnHandlerRef handler, const net::ServeOptions& options, const Acceptor::Shard& shard, net::Conn conn) {
  const Context& ctx = shard.handlers;
  if (options.tls && !accept_tls(ctx, ConnAccess::state(*options.tls), conn, shard.drain)) {
    count_connection_error();
    return;
  }
  const net::Address remote = conn.remote_address();
  Result<> result;
  // A context of its own, so that its waits share no lock with other connections.
  std::ignore = recover([&] { result = handler(ctx.with_cancel(), std::move(conn)); },
                        [&] { return fmt::format("the handler of a connection from {}", remote); });
  if (!result) report(result.error(), remote);
}

}  // namespace

Result<> serve_conns(const Context& ctx, net::Listener listener, ConnHandlerRef handler,
                     const net::ServeOptions& options, std::source_location site) {
  // The Seat comes first, so that it is given up last.
  struct Connection {
    Acceptor::Seat seat;
    net::Conn conn;
    ConnHandlerRef handler;
    const net::ServeOptions* options;
    void operator()() { handle(handler, *options, seat.shard(), std::move(conn)); }
  };
  const auto acceptor = std::make_unique<Acceptor>(
      ctx, Acceptor::Limits{options.max_connections, options.drain_delay, options.drain_timeout});
  return acceptor->run(std::move(listener), [&](net::Conn conn, Acceptor::Seat seat) {
    go(Connection{.seat = std::move(seat), .conn = std::move(conn), .handler = handler, .options = &options}, site);
  });
}

}  // namespace dunlin::detail
