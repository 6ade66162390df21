// Connections that are kept for another use: to a database, a cache, or anything else.
#pragma once

#include <dunlin/detail/pool_loan.hpp>

#include <string>

namespace dunlin::net {

/// `Duration::max()` lifts a limit of time.
struct PoolOptions {
  /// For each key, in use or idle. Further callers wait their turn.
  std::size_t max_connections = 16;
  /// For all keys together. The one that has been idle for longest is closed.
  std::size_t max_idle = 256;
  /// A connection that has been idle for longer is closed when the pool is next used.
  Duration idle_timeout = 90s;
  /// An older one is not lent again, so that a server that has moved is found.
  Duration max_lifetime = Duration::max();
  /// If set, the pool is counted in `metrics::registry()`, with this as the label "pool".
  std::string name = {};
};

/// It is a handle: copies share the connections, and any goroutine may use it. It has no goroutine of its own, and so
/// needs no stopping. To close a `Connection` is to destroy it.
template <class Connection>
class Pool {
  struct Item final : detail::Pooled {
    explicit Item(Connection opened) : connection(std::move(opened)) {}

    Connection connection;
  };

 public:
  /// A connection, for as long as this lives. It is move-only, and may outlive the Pool.
  class Lease {
   public:
    Connection& operator*() const noexcept { return static_cast<Item&>(*loan_.item).connection; }
    Connection* operator->() const noexcept { return &**this; }

    /// Says that the connection is fit for another use. Without this the destructor closes it, since a call that failed
    /// or threw may have left it in the middle of a reply.
    void keep() noexcept { loan_.is_kept = true; }
    /// If so, the peer may have closed it at the very moment that it was lent.
    [[nodiscard]] bool was_reused() const noexcept { return loan_.was_reused; }

   private:
    friend class Pool;
    explicit Lease(detail::PoolLoan loan) noexcept : loan_(std::move(loan)) {}

    detail::PoolLoan loan_;
  };

  /// These run in the goroutine that called `take`, so many may run at once. They may park.
  using Open = std::function<Result<Connection>(const Context&, std::string_view key)>;
  using HealthCheck = std::function<bool(const Context&, Connection&)>;

  /// `is_healthy` is asked before an idle connection is lent; one that fails is closed. Panics if `max_connections` is
  /// zero.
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

  /// Parks for a place. Then gives the connection for `key` that was used last, or opens one. It fails with the
  /// context's error, or with that of `open`; or with `Errc::full`, if the pool is overloaded and `ctx` is a handler's.
  [[nodiscard]] Result<Lease> take(const Context& ctx, std::string_view key = {}) const {
    return lend(ctx, key, detail::PoolLoan::Want::any);
  }

  /// The same, but it always opens one: for a second try, after a reused connection proved dead.
  [[nodiscard]] Result<Lease> take_new(const Context& ctx, std::string_view key = {}) const {
    return lend(ctx, key, detail::PoolLoan::Want::fresh);
  }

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
