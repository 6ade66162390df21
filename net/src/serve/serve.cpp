#include <dunlin/core/go.hpp>
#include <dunlin/detail/recover.hpp>
#include <dunlin/net/serve.hpp>

#include "net/internal/acceptor.hpp"
#include "net/internal/conn_access.hpp"
#include "serve/run_handler.hpp"

namespace dunlin::net::detail {
namespace {

void handle(ConnHandlerRef handler, const net::ServeOptions& options, const Acceptor::Shard& shard, net::Conn conn) {
  const Context& ctx = shard.handlers;
  if (options.tls && !accept_tls(ctx, ConnAccess::state(*options.tls), conn, shard.drain)) {
    count_connection_error();
    return;
  }
  const net::Address remote = conn.remote_address();
  // A context of its own, so that its waits share no lock with other connections.
  run_handler(remote, [&] { return handler(ctx.with_cancel(), std::move(conn)); });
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
      ctx, Acceptor::Limits{options.max_connections, options.drain_delay, options.drain_timeout}, site);
  return acceptor->run(std::move(listener), [&](net::Conn conn, Acceptor::Seat seat) {
    go({.stack_size = handler_stack},
       Connection{.seat = std::move(seat), .conn = std::move(conn), .handler = handler, .options = &options}, site);
  });
}

}  // namespace dunlin::net::detail
