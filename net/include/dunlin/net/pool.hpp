/// @file
/// `Pool`: keeping connections to a database, a cache or anything else, to use them again.
#pragma once

#include <dunlin/detail/pool_loan.hpp>

#include <string>

namespace dunlin::net {

/// The limits of a Pool. `Duration::max()` turns a time limit off.
struct PoolOptions {
  /// The most connections for each key, whether in use or idle. Further callers wait their turn.
  std::size_t max_connections = 16;
  /// The most idle connections, for all keys together. Beyond this, the pool closes the one that has been idle longest.
  std::size_t max_idle = 256;
  /// A connection that has been idle for longer than this is closed when the pool is next used.
  Duration idle_timeout = 90s;
  /// A connection that is older than this is not lent again. Set it so that the pool finds a server that has moved.
  Duration max_lifetime = Duration::max();
  /// If set, the pool has metrics in `metrics::registry()`, with this name as the label `pool`.
  std::string name = {};
};

/// Lends out connections of any type, and keeps them for reuse. Connections are grouped by a key, such as an address.
///
/// ```cpp
/// const net::Pool<net::Conn> pool([](const Context& until, std::string_view key) { return net::dial(until, key); });
/// auto lease = DUNLIN_TRY(pool.take(ctx, "127.0.0.1:7000"));
/// DUNLIN_TRY(lease->write(ctx, "ping\n"));
/// lease.keep();
/// ```
///
/// A Pool is a handle: its copies share the connections, and any goroutine may use it. It has no goroutine of its own,
/// so you need not stop it. The pool closes a `Connection` by destroying it.
template <class Connection>
class Pool {
  struct Item final : detail::Pooled {
    explicit Item(Connection opened) : connection(std::move(opened)) {}

    Connection connection;
  };

 public:
  /// The use of one connection, until the Lease is destroyed. A Lease is move-only, and may outlive the Pool.
  class Lease {
   public:
    /// Returns the connection.
    Connection& operator*() const noexcept { return static_cast<Item&>(*loan_.item).connection; }

    /// Accesses a member of the connection.
    Connection* operator->() const noexcept { return &**this; }

    /// Marks the connection as fit for reuse, so that it returns to the pool when the Lease is destroyed. Otherwise the
    /// connection is closed, because a call that failed or threw may have left it in the middle of a reply.
    void keep() noexcept { loan_.is_kept = true; }

    /// Returns true if the connection has been used before. The peer may have closed such a connection just as it was
    /// lent: see `take_new`.
    [[nodiscard]] bool was_reused() const noexcept { return loan_.was_reused; }

   private:
    friend class Pool;
    explicit Lease(detail::PoolLoan loan) noexcept : loan_(std::move(loan)) {}

    detail::PoolLoan loan_;
  };

  /// A function that opens a connection for a key. It runs in the goroutine that called `take`, so many calls may run
  /// at once. It may wait.
  using Open = std::function<Result<Connection>(const Context&, std::string_view key)>;

  /// A function that returns true if an idle connection still works. It runs as an Open function does.
  using HealthCheck = std::function<bool(const Context&, Connection&)>;

  /// Makes an empty pool that calls `open` for new connections. Panics if `max_connections` is zero.
  ///
  /// If you pass `is_healthy`, the pool calls it before lending an idle connection, and closes a connection that fails
  /// the check.
  explicit Pool(Open open, const PoolOptions& options = {}, HealthCheck is_healthy = {})
      : state_(detail::make_pool(options,
                                 {
                                     .open = [open = std::move(open)](const Context& ctx, std::string_view key)
                                         -> Result<std::unique_ptr<detail::Pooled>> {
                                       Result<Connection> opened = open(ctx, key);
                                       if (!opened) return fail(opened.error());
                                       return std::make_unique<Item>(*std::move(opened));
                                     },
                                     .is_healthy =
                                         [check = std::move(is_healthy)](const Context& ctx, detail::Pooled& item) {
                                           return !check || check(ctx, static_cast<Item&>(item).connection);
                                         },
                                 })) {}

  /// Lends the idle connection for `key` that was used most recently, or opens a new one. It first waits while
  /// `max_connections` are in use.
  ///
  /// Fails with the error of `open`, or with the context's error if `ctx` is cancelled. If the pool is overloaded and
  /// `ctx` belongs to a server's handler, it fails with `Errc::full`.
  [[nodiscard]] Result<Lease> take(const Context& ctx, std::string_view key = {}) const {
    return lend(ctx, key, detail::PoolLoan::Want::any);
  }

  /// Like `take`, but always opens a new connection. Use it to try again after a reused connection proved dead.
  [[nodiscard]] Result<Lease> take_new(const Context& ctx, std::string_view key = {}) const {
    return lend(ctx, key, detail::PoolLoan::Want::fresh);
  }

  /// Closes every connection that is not in use.
  void close_idle() const { detail::close_idle(*state_); }

 private:
  Result<Lease> lend(const Context& ctx, std::string_view key, detail::PoolLoan::Want want) const {
    Result<detail::PoolLoan> loan = detail::PoolLoan::take(ctx, state_, key, want);
    if (!loan) return fail(loan.error());
    return Lease(*std::move(loan));
  }

  std::shared_ptr<detail::PoolState> state_;
};

}  // namespace dunlin::net
