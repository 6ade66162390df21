#include <dunlin/core/defer.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/detail/acceptor.hpp>
#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/log.hpp>
#include <dunlin/net/serve.hpp>

#include <algorithm>

namespace dunlin {
namespace {

constexpr Key<Context> drain_key{"drain"};

constexpr Duration shortest_backoff = 1ms;
constexpr Duration longest_backoff = 100ms;

/// Bounds the last look at the backlog, which a flood would keep full.
constexpr int most_late_arrivals = 4096;

bool is_shortage(const Error& error) noexcept {
  return error == std::errc::too_many_files_open || error == std::errc::too_many_files_open_in_system ||
         error == std::errc::no_buffer_space || error == std::errc::not_enough_memory;
}

}  // namespace

Context draining(const Context& ctx) {
  const Context* drain = ctx.value(drain_key);
  return drain != nullptr ? detail::with_cancel_of(ctx, *drain) : ctx;
}

namespace detail {

Acceptor::Acceptor(const Context& ctx, const Limits& limits)
    : ctx_(ctx), limits_(limits), handlers_(ctx.without_cancel().with_cancel()), drain_(Context().with_cancel()) {
  if (limits.max_connections != 0) vacancies_.emplace(limits.max_connections);
  for (Shard& shard : shards_) {
    shard.drain = drain_.with_cancel();
    shard.handlers = handlers_.with_cancel().with_value(drain_key, shard.drain);
  }
}

const Acceptor::Shard& Acceptor::local_shard() const noexcept {
  return shards_[processor_hint() % shards_.size()];
}

Result<> Acceptor::run(net::Listener listener, Start start) {
  // Also if something here throws: the connections refer to the caller's frame.
  const Defer cut_off([&] {
    drain_.cancel();
    if (seated_.wait(Context().with_timeout(0s))) return;
    handlers_.cancel({Errc::closed, "the server's drain timeout ran out"});
    seated_.wait();
  });

  Result<> accepted = accept_until_done(ctx_, listener, start);
  if (accepted) accepted = accept_until_done(Context().with_timeout(limits_.drain_delay), listener, start);
  // Clients in the backlog believe that they are connected, and would get a reset.
  for (int count = 0; count < most_late_arrivals && (!vacancies_ || vacancies_->try_acquire()); ++count) {
    std::optional<net::Conn> conn = listener.accept_waiting();
    if (!conn) break;
    seat(*std::move(conn), start);
  }
  listener.close();
  drain_.cancel({Errc::canceled, "the server is draining"});
  if (!seated_.wait(Context().with_timeout(limits_.drain_timeout)) && accepted) {
    return fail(Errc::deadline_exceeded, "the drain timeout ran out, and handlers were cut off");
  }
  return accepted;
}

Result<net::Conn> Acceptor::accept_for_vacancy(const Context& ctx, net::Listener& listener) {
  if (vacancies_) DUNLIN_TRY(vacancies_->acquire(ctx));
  Result<net::Conn> conn = listener.accept(ctx);
  if (!conn && vacancies_) vacancies_->release();
  return conn;
}

Result<> Acceptor::accept_until_done(const Context& ctx, net::Listener& listener, Start start) {
  LogLimit log_limit;
  for (Duration backoff = shortest_backoff;;) {
    Result<net::Conn> conn = accept_for_vacancy(ctx, listener);
    if (conn) {
      seat(*std::move(conn), start);
      backoff = shortest_backoff;
      continue;
    }
    if (ctx.done()) return {};
    const Error error = conn.error().wrap(fmt::format("accept on {}", listener.address()));
    if (!is_shortage(error)) return fail(error);
    if (log_limit.allow()) log("{}; new connections wait in the backlog", error);
    std::ignore = sleep(ctx, backoff);
    backoff = std::min(2 * backoff, longest_backoff);
  }
}

void Acceptor::seat(net::Conn conn, Start start) {
  start(std::move(conn), Seat(*this, shards_[accepted_++ % shards_.size()]));
}

}  // namespace detail
}  // namespace dunlin
