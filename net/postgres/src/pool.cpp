#include "pool.hpp"

#include <dunlin/core/defer.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/log.hpp>

namespace dunlin::postgres::detail {
namespace {

constexpr Duration first_reconnect_pause = 10ms;
constexpr Duration longest_reconnect_pause = 250ms;
/// A server that is only overloaded must not be made to accept new connections after every timeout.
constexpr Duration shortest_sweep_period = 5s;

net::PoolOptions pool_options(const DatabaseOptions& options) {
  return {.max_connections = options.max_connections,
          .max_idle = options.max_connections,
          .idle_timeout = options.idle_timeout,
          .max_lifetime = options.max_lifetime,
          .name = options.name};
}

/// Behind a pooler it would reach some other session.
void reset_session(Connection& connection) {
  if (connection.is_behind_pooler()) return;
  const Context limit = Context().with_timeout(cancel_grace);
  if (!connection.run_script(limit, "RESET SESSION AUTHORIZATION; RESET ALL; UNLISTEN *", Stakes::none))
    connection.close();
}

}  // namespace

Result<Connection> Connector::open_once(const Context& ctx) const {
  return Connection::open(ctx, target_, options_.max_prepared);
}

Result<Connection> Connector::open_patiently(const Context& ctx) {
  for (Duration pause = first_reconnect_pause;; pause = std::min(2 * pause, longest_reconnect_pause)) {
    const TimePoint start = now();
    Result<Connection> connection = open_once(ctx);
    if (!connection && ctx.done()) return fail(explain(connection.error()));
    {
      const std::scoped_lock lock(mutex_);
      if (connection) {
        if (std::exchange(outage_, std::nullopt)) write_log(ctx, LogLevel::info, "PostgreSQL is back");
        return connection;
      }
      if (!outage_) write_log(ctx, LogLevel::warning, "PostgreSQL is unavailable", {{"error", connection.error()}});
      outage_ = {.since = outage_ ? outage_->since : start, .latest = connection.error()};
      if (now() - outage_->since >= options_.reconnect_timeout) return connection;
    }
    std::ignore = sleep(ctx, pause);
  }
}

Error Connector::explain(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!outage_ || error == Code::unavailable) return error;
  return Error(error, fmt::format("{}: {}", error, outage_->latest)).caused_by(make_error_code(Code::unavailable));
}

Pool::Pool(Target target, const DatabaseOptions& options)
    : connector(std::make_shared<Connector>(std::move(target), options)),
      connections_([](const Context&, std::string_view) { return Result<Connection>(); }, pool_options(options),
                   [](const Context&, Connection& connection) { return connection.is_alive(); }) {}

Result<> Pool::open_first(const Context& ctx) const {
  Lease lease = DUNLIN_TRY(connections_.take(ctx));
  *lease = DUNLIN_TRY(connector->open_once(ctx));
  lease.keep();
  return {};
}

// A connection is opened in a goroutine of its own, and joins the pool even if its caller has left. Otherwise callers
// whose deadlines are shorter than connect_timeout would never get past a silent host.
Result<Pool::Lease> Pool::take(const Context& ctx) const {
  Result<Lease> lease = connections_.take(ctx);
  if (!lease || (*lease)->is_open()) return lease;
  const Chan<Result<Lease>> opened(1);
  go([opened, empty = *std::move(lease), opener = connector, lifetime = lifetime_]() mutable {
    Result<Connection> connection = opener->open_patiently(lifetime);
    if (!connection) return opened.send(fail(connection.error()));
    *empty = *std::move(connection);
    empty.keep();
    opened.send(std::move(empty));
  });
  return DUNLIN_TRY(opened.recv(ctx));
}

Result<> Pool::lend(const Context& ctx, const std::function<Result<>(Connection&)>& work) const {
  Result<Lease> lease = take(ctx);
  if (!lease) return fail(connector->explain(lease.error()));
  lease->keep();
  Connection& connection = **lease;
  const Defer leave_clean([&] {
    connection.statements.is_suspended = false;
    // A server that has gone silent leaves the other connections looking well.
    if (connection.has_lost_server() && last_sweep_.load() + shortest_sweep_period < now()) {
      last_sweep_ = now();
      connections_.close_idle();
    }
    if (std::exchange(connection.has_session_state, false) && connection.is_idle()) reset_session(connection);
    if (!connection.is_idle() || connection.is_outdated) connection.close();
  });
  DUNLIN_TRY(work(connection));
  if (connection.status() != PQTRANS_INTRANS) return {};
  return fail(std::errc::invalid_argument,
              "a transaction was left open, and has been undone; use Database::transaction");
}

}  // namespace dunlin::postgres::detail
