#include "net/internal/acceptor.hpp"

#include <dunlin/core/defer.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/detail/hooks.hpp>
#include <dunlin/net/serve.hpp>

#include <algorithm>

#include "core/internal/descriptors.hpp"
#include "core/internal/gate.hpp"
#include "core/internal/inspect.hpp"
#include "core/internal/log.hpp"
#include "net/internal/conn_access.hpp"

namespace dunlin {
namespace {

constexpr Duration shortest_backoff = 1ms;
constexpr Duration longest_backoff = 100ms;
constexpr Duration longest_backoff_after_eviction = 8ms;

/// Bounds the last look at the backlog, which a flood would keep full.
constexpr int most_late_arrivals = 4096;

constexpr Duration time_between_complaints = 1min;

/// A server that has fewer may use the last descriptors. That is how an admin port gets them.
constexpr std::int64_t few_connections = 4;

/// With `exit_grace`, how long the handlers that have been cut off may take before the next of them returns.
constexpr Duration time_to_notice_cut_off = 1s;

constinit std::atomic<int> servers_in_drain{0};

bool is_shortage(const Error& error) noexcept {
  return error == std::errc::too_many_files_open || error == std::errc::too_many_files_open_in_system ||
         error == std::errc::no_buffer_space || error == std::errc::not_enough_memory;
}

}  // namespace

Context draining(const Context& ctx) {
  const Context* drain = ctx.value(detail::drain_key);
  return drain != nullptr ? detail::with_cancel_of(ctx, *drain) : ctx;
}

namespace net::detail {

Acceptor::Acceptor(const Context& ctx, const Limits& limits, std::source_location site)
    : ctx_(ctx),
      limits_(limits),
      site_(site),
      capacity_(limits.max_connections != 0 ? limits.max_connections : connections_within_file_limit(stats().procs)),
      vacancies_(capacity_),
      handlers_(ctx.without_cancel().with_cancel()),
      drain_(Context().with_cancel()) {
  for (Shard& shard : shards_) {
    shard.acceptor = this;
    shard.drain = drain_.with_cancel();
    shard.handlers = handlers_.with_cancel().with_value(drain_key, shard.drain);
  }
  passed_on_ = shards_.front();
}

const Acceptor::Shard& Acceptor::local_shard() const noexcept {
  return shards_[processor_hint() % shards_.size()];
}

Result<> Acceptor::run(net::Listener listener, Start start) {
  // Also if something here throws: the connections refer to the caller's frame.
  const Defer finish([&] { cut_off(); });

  Result<> accepted = accept_until_done(with_cancel_of(ctx_, handover()), listener, start);
  ++servers_in_drain;
  const Defer uncount([] { --servers_in_drain; });
  if (accepted) accepted = accept_until_done(handover().with_timeout(limits_.drain_delay), listener, start);
  // Clients in the backlog believe that they are connected, and would get a reset. So the limit is waived for them.
  counts_vacancies_.store(false, std::memory_order_relaxed);
  for (int count = 0; count < most_late_arrivals; ++count) {
    std::optional<net::Conn> conn = listener.accept_waiting();
    if (!conn) break;
    seat(*std::move(conn), start);
  }
  listener.close();
  const Context patience = Context().with_timeout(limits_.drain_timeout);
  begin_drain();
  if (!seated_.wait(patience) && accepted) {
    return fail(Errc::deadline_exceeded, "the drain timeout ran out, and handlers were cut off");
  }
  return accepted;
}

void Acceptor::cut_off() {
  begin_drain();
  if (seated_.wait(Context().with_timeout(0s))) return;
  handlers_.cancel({Errc::closed, "the server's drain timeout ran out"});
  bool has_named_them = false;
  const auto all_return = [&] {
    return seated_.wait(Context().with_deadline(later(after(exit_grace()), time_to_notice_cut_off)));
  };
  for (std::int64_t left = seated_.count(); !all_return();) {
    if (const std::int64_t before = std::exchange(left, seated_.count()); left != before) continue;
    if (!std::exchange(has_named_them, true)) {
      log("the drain timeout ran out, and these handlers have not returned although their contexts were cancelled:\n{}",
          dump_goroutines_started_at(site_));
    }
    // They refer to the caller's frame, so this cannot return without them.
    if (is_process_ending() && servers_in_drain == 0) exit_without_waiting();
  }
}

Duration Acceptor::idle_time_in_drain(Duration allowance) const noexcept {
  const Duration most = std::max(limits_.drain_timeout / 2, std::min(limits_.drain_timeout, idle_grace));
  return std::min(allowance + grace_in_drain(), most);
}

void Acceptor::begin_drain() {
  drain_.cancel({Errc::canceled, "the server is draining"});
  idle_queue_.interrupt_all();
  busy_queue_.interrupt_all();
}

Result<net::Conn> Acceptor::accept_for_vacancy(const Context& ctx, net::Listener& listener) {
  if (has_run_low_ && seated_.count() >= few_connections) {
    DUNLIN_TRY(listener.await_arrival(ctx));
    if (!has_descriptor_for(DescriptorUse::connection)) return fail(std::errc::too_many_files_open);
  }
  if (!vacancies_.try_acquire()) {
    DUNLIN_TRY(listener.await_arrival(ctx));
    DUNLIN_TRY(make_room(ctx));
  }
  Result<net::Conn> conn = listener.accept(ctx);
  if (conn && !has_run_low_) {
    has_run_low_ =
        ConnAccess::socket(*conn).control([](int fd) { return is_kept_back(fd, DescriptorUse::connection); }) == 1U;
  }
  if (!conn) vacancies_.release();
  return conn;
}

/// Takes a vacancy. No event tells of a connection that falls idle, since none can be evicted for `idle_grace` anyway.
Result<> Acceptor::make_room(const Context& ctx) {
  while (!vacancies_.try_acquire()) {
    const TimePoint moment = now();
    if (complaints_.allow(time_between_complaints)) {
      log("at the limit of {} connections ({}); closing the longest idle connections, or making new connections wait",
          capacity_, limits_.max_connections != 0 ? "max_connections" : "what ulimit -n allows");
    }
    const TimePoint since = idle_queue_.interrupt_longest(moment - idle_grace);
    const bool too_recent = since > moment - idle_grace && since < moment;
    if (vacancies_.acquire(ctx.with_deadline((too_recent ? since : moment) + idle_grace))) break;
    DUNLIN_TRY(ctx.check());
  }
  return {};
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
    if (log_limit.allow()) log("{}; closing the longest idle connections, or making new connections wait", error);
    // Handlers, or another server, have the descriptors that these connections were to have.
    const TimePoint latest = now() - idle_grace;
    const bool evicted = listener.await_arrival(ctx) && idle_queue_.interrupt_longest(latest) <= latest;
    std::ignore = sleep(ctx, backoff);
    backoff = std::min(2 * backoff, evicted ? longest_backoff_after_eviction : longest_backoff);
  }
}

void Acceptor::seat(net::Conn conn, Start start) {
  start(std::move(conn), Seat(shards_[accepted_++ % shards_.size()]));
}

}  // namespace net::detail
}  // namespace dunlin
