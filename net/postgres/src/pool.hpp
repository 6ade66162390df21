// A Database's connections. net::Pool keeps them and queues the callers. This adds the opening of them.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/net/pool.hpp>
#include <dunlin/postgres/database.hpp>

#include "connection.hpp"

namespace dunlin::postgres::detail {

/// Any goroutine may use it.
class Connector {
 public:
  Connector(Target target, const DatabaseOptions& options) : target_(std::move(target)), options_(options) {}

  [[nodiscard]] Result<Connection> open_once(const Context& ctx) const;
  /// Tries until the server has been away for `reconnect_timeout`. The time is counted for all callers together, so
  /// that a queue of them does not wait it out one after another.
  [[nodiscard]] Result<Connection> open_patiently(const Context& ctx);
  /// Adds why the server cannot be reached, if that is known.
  [[nodiscard]] Error explain(const Error& error);

 private:
  struct Outage {
    TimePoint since;
    Error latest;
  };

  const Target target_;
  const DatabaseOptions options_;
  Mutex mutex_;
  std::optional<Outage> outage_;  // mutex_
};

class Pool {
 public:
  Pool(Target target, const DatabaseOptions& options);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { lifetime_.cancel(); }

  [[nodiscard]] Result<> open_first(const Context& ctx) const;
  [[nodiscard]] Result<> lend(const Context& ctx, const std::function<Result<>(Connection&)>& work) const;

  const std::shared_ptr<Connector> connector;

 private:
  using Lease = net::Pool<Connection>::Lease;

  [[nodiscard]] Result<Lease> take(const Context& ctx) const;

  const net::Pool<Connection> connections_;  // a new one is closed, and its first borrower opens it
  mutable std::atomic<TimePoint> last_sweep_ = TimePoint::min();
  const CancelContext lifetime_ = Context().with_cancel();
};

}  // namespace dunlin::postgres::detail
