#include "client/network.hpp"

#include <dunlin/net/dial.hpp>

#include <stdexcept>

#include "client/call.hpp"
#include "net/internal/conn_access.hpp"

namespace dunlin {
namespace http::detail {
namespace {

constexpr std::size_t usual_connections_per_host = 256;

bool is_idempotent(std::string_view method) noexcept {
  constexpr std::array<std::string_view, 6> methods = {"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"};
  return std::ranges::find(methods, method) != methods.end();
}

Result<net::Conn> connect_to(const Context& ctx, std::string_view origin, const http::ClientOptions& options) {
  const http::Url url = DUNLIN_TRY(http::Url::parse(origin));
  const Context limit = ctx.with_timeout(options.dial_timeout);
  net::Conn conn = DUNLIN_TRY(options.dial ? options.dial(limit, url.address) : net::dial(limit, url.address));
  if (!url.secure) return conn;
  return options.tls.connect(ctx, std::move(conn), url.host);
}

/// Whatever came while it was idle, a close or stray bytes, it cannot be used.
bool has_been_silent(const Context& /*ctx*/, net::Conn& conn) {
  return !ConnAccess::socket(conn).has_input();
}

net::PoolOptions pool_options(const http::ClientOptions& options) {
  if (options.max_connections_per_host == 0) throw std::invalid_argument("max_connections_per_host must be above zero");
  return {
      .max_connections = options.max_connections_per_host.value_or(usual_connections_per_host),
      .max_idle = options.max_idle,
      .idle_timeout = options.idle_timeout,
      .max_lifetime = options.max_lifetime,
      .name = options.pool_name,
  };
}

}  // namespace

Network::Network(const http::ClientOptions& client_options)
    : options(client_options),
      pool([this](const Context& ctx, std::string_view origin) { return connect_to(ctx, origin, options); },
           pool_options(options), has_been_silent) {}

Result<http::StreamingReply> Network::exchange(const Context& ctx, const http::Url& url,
                                               const std::shared_ptr<http::ClientRequest>& request) const {
  const std::string origin = url.origin();
  for (bool is_first = true;; is_first = false) {
    Call::Lease lease = DUNLIN_TRY(is_first ? pool.take(ctx, origin) : pool.take_new(ctx, origin));
    auto call = std::make_unique<Call>(shared_from_this(), std::move(lease), request);
    if (const Result<> started = call->start(ctx, url); !started) {
      if (call->was_stale() && !request->stream && is_idempotent(request->method)) continue;
      return fail(started.error());
    }
    ResponseHead head = std::move(call->head);
    return http::StreamingReply{head.status, std::move(head.headers), ReplyStream::body_of(std::move(call))};
  }
}

}  // namespace http::detail

http::Transport http::network_transport(const ClientOptions& options) {
  return std::bind_front(&detail::Network::exchange, std::make_shared<detail::Network>(options));
}

}  // namespace dunlin
