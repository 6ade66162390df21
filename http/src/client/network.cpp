#include "client/network.hpp"

#include <dunlin/core/go.hpp>
#include <dunlin/net/pool.hpp>

#include <stdexcept>

#include "client/client_trace.hpp"
#include "client/h1_call.hpp"
#include "client/h2/call.hpp"
#include "message/outgoing_request.hpp"
#include "net/internal/conn_access.hpp"

namespace dunlin {
namespace http::detail {
namespace {

constexpr std::size_t usual_connections_per_host = 256;

/// Of a request that HTTP/2 servers keep saying they have not acted on. The pause grows from the third.
constexpr int most_refusals = 8;
constexpr Duration first_pause_after_refusal = 5ms;

std::size_t max_connections_of(const http::ClientOptions& options) noexcept {
  return options.max_connections_per_host.value_or(usual_connections_per_host);
}

http::ClientOptions completed(http::ClientOptions options) {
  if (options.max_connections_per_host == 0) throw std::invalid_argument("max_connections_per_host must be above zero");
  if (options.ping_interval <= 0s || options.ping_timeout <= 0s || options.later_ping_interval.value_or(1s) <= 0s) {
    throw std::invalid_argument("a client's ping intervals and ping_timeout must be above zero");
  }
  // A proxy would go around a function that chooses addresses, or refuses some.
  if (!options.proxy && !options.dial && !options.resolve) options.proxy = http::ForwardProxy::from_environment();
  return options;
}

/// Whatever came while it was idle, a close or stray bytes, it cannot be used. It asks the kernel, because the
/// netpoller may be a poll behind, and stray bytes would be taken for the next request's reply.
bool is_fit_for_reuse(const Context& /*ctx*/, Pooled& item) {
  auto& idle = static_cast<PooledConn&>(item);
  return idle.endpoint->is_listed && !ConnAccess::socket(idle.conn).has_input();
}

std::shared_ptr<PoolState> pool_for(const http::ClientOptions& options) {
  return make_pool({.max_connections = max_connections_of(options),
                    .max_idle = options.max_idle,
                    .idle_timeout = options.idle_timeout,
                    .max_lifetime = options.max_lifetime,
                    .name = options.pool_name},
                   {.open = {}, .is_healthy = is_fit_for_reuse});
}

bool requires_http1(const Error& error) noexcept {
  const auto* reset = error.find_detail<http::StreamReset>();
  return reset != nullptr && reset->code == NGHTTP2_HTTP_1_1_REQUIRED;
}

}  // namespace

Network::Network(http::ClientOptions client_options)
    : options(completed(std::move(client_options))), pool_(pool_for(options)) {}

Result<http::StreamingReply> Network::exchange(const Context& ctx, const http::Url& url,
                                               const std::shared_ptr<http::ClientRequest>& request) const {
  if (!trace::is_on()) [[likely]]
    return exchange_untraced(ctx, url, request);
  return exchange_in_span(ctx, url, *request,
                          [&](const Context& span) { return exchange_untraced(span, url, request); });
}

Result<http::StreamingReply> Network::exchange_untraced(const Context& ctx, const http::Url& url,
                                                        const std::shared_ptr<http::ClientRequest>& request) const {
  const bool may_be_http2 = options.version == http::Version::http2 || url.secure;
  const bool needs_http1 = may_be_http2 && request->headers.contains("Upgrade");
  // The address; and for https, the host that it must prove to be.
  std::string long_key;
  if (may_be_http2) long_key = fmt::format("{} {} {:d}", url.address, url.secure ? url.host : "", needs_http1);
  const std::string_view key = may_be_http2 ? long_key : url.address;
  const Result<std::shared_ptr<Host>> host = find_host(key, url, needs_http1 ? http::Version::http1 : options.version);
  if (!host) return not_sent(host.error());

  const TimePoint start = now();
  Result<http::StreamingReply> reply = exchange_with(ctx, **host, key, url, request, start);
  if (const auto& metrics = (*host)->metrics) {
    metrics->count(reply ? std::optional(reply->status) : std::nullopt, now() - start);
  }
  return reply;
}

Result<std::shared_ptr<Host>> Network::find_host(std::string_view key, const http::Url& url,
                                                 http::Version version) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = hosts_.find(key); found != hosts_.end()) return found->second;
  if (hosts_.size() >= hosts_at_next_sweep_) {
    std::erase_if(hosts_,
                  [](const auto& each) { return each.second.use_count() == 1 && each.second->sessions().empty(); });
    hosts_at_next_sweep_ = std::max(fewest_hosts_to_sweep, 2 * hosts_.size());
  }
  Way way = DUNLIN_TRY(Way::to(url, version, options));
  auto host = std::make_shared<Host>(std::move(way), options, max_connections_of(options));
  return hosts_.emplace(key, std::move(host)).first->second;
}

Result<http::StreamingReply> Network::exchange_with(const Context& ctx, Host& host, std::string_view key,
                                                    const http::Url& url,
                                                    const std::shared_ptr<http::ClientRequest>& request,
                                                    TimePoint start) const {
  bool may_have_arrived = false;  // on a connection that turned out to be dead
  for (int refusals = 0;;) {
    const PoolLoan::Want want = may_have_arrived ? PoolLoan::Want::fresh : PoolLoan::Want::any;
    Result<std::unique_ptr<Call>> call = make_call(ctx, host, key, want, {{shared_from_this(), &options}, request});
    if (!call) return may_have_arrived ? fail(as_possibly_sent(call.error())) : not_sent(call.error());

    Result<ResponseHead> head = (*call)->start(ctx, url);
    if (head) {
      // The server was told this call's deadline, and may have noticed it first.
      if (head->status == http::status_hung_up) DUNLIN_TRY(ctx.check());
      const std::string_view version = (*call)->version();
      return http::StreamingReply{.status = head->status,
                                  .headers = std::move(head->headers),
                                  .body = ReplyStream::body_of(*std::move(call)),
                                  .version = version};
    }
    const Error& error = head.error();
    const bool has_other_way = !requires_http1(error) || host.give_up_http2();
    if (was_not_sent(error) && has_other_way && !ctx.done() && ++refusals < most_refusals) {
      call->reset();
      if (refusals > 2) DUNLIN_TRY(dunlin::sleep(ctx, first_pause_after_refusal * (1 << (refusals - 3))));
      continue;
    }
    const bool may_repeat = (*call)->was_stale() && !request->stream && is_idempotent(request->method);
    if (may_have_arrived) return fail(as_possibly_sent(error));
    if (!may_repeat) return fail(error);
    may_have_arrived = true;
    // What has killed one connection has often killed them all, and the request is repeated only once.
    for (const auto& session : host.sessions()) {
      if (session->last_heard() <= start) session->retire();
    }
  }
}

Result<std::unique_ptr<Call>> Network::make_call(const Context& ctx, Host& host, std::string_view key,
                                                 PoolLoan::Want want, Call::Terms terms) const {
  Host::Placement placed = DUNLIN_TRY(host.place(ctx));
  if (placed.seat)
    return std::make_unique<h2::ClientCall>(std::move(terms), std::move(placed.seat), /*was_reused=*/true);

  if (!placed.is_scout) return call_on_own_connection(ctx, host, key, placed.endpoint, want, std::move(terms));

  std::optional<Error> failure;
  const Defer report([&] { host.end_scouting(*placed.endpoint, std::move(failure)); });
  Result<std::unique_ptr<Call>> call = call_on_own_connection(ctx, host, key, placed.endpoint, want, terms);
  if (call || ctx.done()) return call;
  failure = call.error();
  if (h2::Seat seat = host.any_seat())
    return std::make_unique<h2::ClientCall>(std::move(terms), std::move(seat), /*was_reused=*/true);
  return call;
}

/// Every connection is opened in a place of the pool. One that turns out to speak HTTP/2 then leaves it.
Result<std::unique_ptr<Call>> Network::call_on_own_connection(const Context& ctx, Host& host, std::string_view key,
                                                              const std::shared_ptr<Endpoint>& endpoint,
                                                              PoolLoan::Want want, Call::Terms terms) const {
  const auto is_preferred = [&](const Pooled& item) {
    const Endpoint& its = *static_cast<const PooledConn&>(item).endpoint;
    return &its == endpoint.get() || !its.is_listed;  // which is then found unfit, and closed
  };
  const auto open = [&]() -> Result<std::unique_ptr<Pooled>> { return host.connect(ctx, endpoint); };
  const PoolChoice choice{is_preferred, open};
  PoolLoan loan = DUNLIN_TRY(PoolLoan::take(ctx, pool_, key, want, &choice));
  if (loan.was_reused) {
    PooledConn::in(loan).endpoint->health.note_success();
  } else if (h2::Seat seat = DUNLIN_TRY(host.start_http2(ctx, PooledConn::in(loan)))) {
    close_idle_sessions(options.max_idle);
    return std::make_unique<h2::ClientCall>(std::move(terms), std::move(seat), /*was_reused=*/false);
  }
  return std::make_unique<Http1Call>(std::move(terms), std::move(loan), host.way.addressed_proxy());
}

void Network::close_idle() const {
  net::detail::close_idle(*pool_);
  close_idle_sessions(0);
}

void Network::close_idle_sessions(std::size_t kept) const {
  std::multimap<TimePoint, std::shared_ptr<h2::ClientSession>> idle;
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, host] : hosts_) {
    for (const auto& session : host->sessions()) {
      if (session->calls() == 0) idle.emplace(session->last_used(), session);
    }
  }
  for (; idle.size() > kept; idle.erase(idle.begin())) idle.begin()->second->retire();
}

}  // namespace http::detail

http::Transport http::network_transport(const ClientOptions& options) {
  return std::bind_front(&detail::Network::exchange, std::make_shared<detail::Network>(options));
}

}  // namespace dunlin
