#include <dunlin/net/hibernate.hpp>

#include "net/internal/served_conn.hpp"
#include "serve/run_handler.hpp"

namespace dunlin::net::detail {
namespace {

struct HibernatingServer {
  OnOpenRef on_open;
  const net::ServeOptions& options;
};

class HibernatingConn final : public ServedConn {
 public:
  HibernatingConn(const HibernatingServer& server, net::Conn accepted, Acceptor::Seat seat) noexcept
      : ServedConn(std::move(accepted), std::move(seat)), server_(server) {}

 private:
  bool serve(Event event) override {
    return event != Event::timeout && run_handler(conn().remote_address(), [&]() -> Result<> {
             if (event == Event::start) DUNLIN_TRY(open());
             if (event == Event::stalled) DUNLIN_TRY(conn().write(context().with_timeout(idle_timeout()), {}));
             return handle_input();
           });
  }

  Result<> open() {
    const std::optional<net::TlsServer>& tls = server_.options.tls;
    if (tls && !accept_tls(context(), ConnAccess::state(*tls), conn(), drain())) return fail(std::errc::protocol_error);
    on_input_ = DUNLIN_TRY(server_.on_open(context(), conn()));
    if (!on_input_) return fail(Errc::closed);
    wait_for_first_bytes(idle_timeout());
    return {};
  }

  Result<> handle_input() {
    while (DUNLIN_TRY(ConnAccess::peek(conn())) != 0) {
      DUNLIN_TRY(on_input_(context()));
      if (drain().done()) return fail(Errc::closed);
      wait_at_most(idle_timeout());
    }
    return {};
  }

  [[nodiscard]] Duration idle_timeout() const noexcept { return server_.options.idle_timeout; }

  const HibernatingServer& server_;
  net::OnInput on_input_;
};

}  // namespace

Result<> serve_hibernating_conns(const Context& ctx, net::Listener listener, OnOpenRef on_open,
                                 const net::ServeOptions& options, std::source_location site) {
  if (options.idle_timeout <= 0s) {
    return fail(std::errc::invalid_argument, "net::serve_hibernating: idle_timeout must be above zero");
  }
  const HibernatingServer server{.on_open = on_open, .options = options};
  const auto acceptor = std::make_unique<Acceptor>(
      ctx, Acceptor::Limits{options.max_connections, options.drain_delay, options.drain_timeout}, site);
  return acceptor->run(std::move(listener), [&](net::Conn conn, Acceptor::Seat seat) {
    go_hibernating<HibernatingConn>(site, server, std::move(conn), std::move(seat));
  });
}

}  // namespace dunlin::net::detail
