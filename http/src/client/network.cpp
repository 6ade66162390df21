#include "client/network.hpp"

#include <dunlin/net/dial.hpp>

#include <stdexcept>

#include "client/call.hpp"
#include "message/syntax.hpp"
#include "net/internal/conn_access.hpp"

namespace dunlin {
namespace http::detail {
namespace {

constexpr std::size_t usual_connections_per_host = 256;

bool is_idempotent(std::string_view method) noexcept {
  constexpr std::array<std::string_view, 6> methods = {"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"};
  return std::ranges::find(methods, method) != methods.end();
}

/// The address; and for https, after a space, the host that it must prove to be.
std::string destination_of(const http::Url& url) {
  return url.secure ? fmt::format("{} {}", url.address, url.host) : url.address;
}

Result<net::Conn> connect_to(const Context& ctx, std::string_view destination, const http::ClientOptions& options) {
  const bool is_secure = destination.contains(' ');
  const std::string_view address = take_until(destination, ' ');
  const Context limit = ctx.with_timeout(options.dial_timeout);
  net::Conn conn = DUNLIN_TRY(options.dial ? options.dial(limit, address) : net::dial(limit, address));
  if (!is_secure) return conn;
  return options.tls.connect(ctx, std::move(conn), destination);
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

Network::Network(http::ClientOptions client_options)
    : options(std::move(client_options)),
      pool([this](const Context& ctx, std::string_view key) { return connect_to(ctx, key, options); },
           pool_options(options), has_been_silent) {}

Result<http::StreamingReply> Network::exchange(const Context& ctx, const http::Url& url,
                                               const std::shared_ptr<http::ClientRequest>& request) const {
  const std::string key = destination_of(url);
  for (bool is_first = true;; is_first = false) {
    Call::Lease lease = DUNLIN_TRY(is_first ? pool.take(ctx, key) : pool.take_new(ctx, key));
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
