#include "client/pool.hpp"

#include <dunlin/net/dial.hpp>

#include <mutex>
#include <stdexcept>

#include "net/internal/conn_access.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t usual_connections_per_host = 256;

}  // namespace

ConnectionPool::Loan::Loan(std::shared_ptr<ConnectionPool> pool, const std::string& origin)
    : pool_(std::move(pool)), host_(pool_->join(origin)) {}

ConnectionPool::Loan::~Loan() {
  if (!keep_) conn.close();
  pool_->leave(host_, keep_ ? std::optional(std::move(conn)) : std::nullopt, has_place_);
}

Result<> ConnectionPool::Loan::connect(const Context& ctx, const Url& url, bool may_reuse) {
  DUNLIN_TRY(host_.places.acquire(ctx));
  has_place_ = true;
  while (std::optional<net::Conn> idle = pool_->take_idle(host_)) {
    if (!may_reuse) break;  // it is closed, to make room
    // Whatever came while it was idle, a close or stray bytes, it cannot be used.
    if (ConnAccess::socket(*idle).has_input()) continue;
    conn = *std::move(idle);
    reused_ = true;
    return {};
  }
  conn = DUNLIN_TRY(net::dial(ctx.with_timeout(pool_->options.dial_timeout), url.address));
  if (url.secure) conn = DUNLIN_TRY(pool_->options.tls.connect(ctx, std::move(conn), url.host));
  return {};
}

ConnectionPool::ConnectionPool(http::ClientOptions client_options) : options(std::move(client_options)) {
  if (options.max_connections_per_host == 0) throw std::invalid_argument("max_connections_per_host must be above zero");
}

// In each of these, `evicted` is declared before the lock, so that its connections are closed outside it.

void ConnectionPool::close_idle() {
  IdleList evicted;
  const std::scoped_lock lock(mutex_);
  evict(0, evicted);
}

ConnectionPool::Host& ConnectionPool::join(const std::string& origin) {
  const std::scoped_lock lock(mutex_);
  Host& host = hosts_.try_emplace(origin, origin, options.max_connections_per_host.value_or(usual_connections_per_host))
                   .first->second;
  ++host.loans;
  return host;
}

void ConnectionPool::leave(Host& host, std::optional<net::Conn> kept, bool had_place) {
  IdleList evicted;
  const std::scoped_lock lock(mutex_);
  if (kept) host.idle.push_back(idle_.insert(idle_.end(), {&host, *std::move(kept), now()}));
  if (had_place) host.places.release();
  --host.loans;
  forget_if_unused(host);
  evict(options.max_idle, evicted);
}

std::optional<net::Conn> ConnectionPool::take_idle(Host& host) {
  IdleList evicted;
  const std::scoped_lock lock(mutex_);
  evict(options.max_idle, evicted);
  if (host.idle.empty()) return std::nullopt;
  net::Conn conn = std::move(host.idle.back()->conn);
  idle_.erase(host.idle.back());
  host.idle.pop_back();
  return conn;
}

/// Leaves at most `most`, and none that has expired.
void ConnectionPool::evict(std::size_t most, IdleList& evicted) {
  while (!idle_.empty() && (idle_.size() > most || now() - idle_.front().since >= options.idle_timeout)) {
    Host& host = *idle_.front().host;
    host.idle.pop_front();
    evicted.splice(evicted.end(), idle_, idle_.begin());
    forget_if_unused(host);
  }
}

void ConnectionPool::forget_if_unused(Host& host) {
  if (host.loans == 0 && host.idle.empty()) hosts_.erase(hosts_.find(host.origin));
}

}  // namespace dunlin::detail
