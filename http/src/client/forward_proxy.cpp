#include "client/forward_proxy.hpp"

#include <dunlin/detail/simulated.hpp>

#include <cstdlib>

#include "codec/h1/response_parser.hpp"
#include "message/syntax.hpp"
#include "net/internal/subnet.hpp"

namespace dunlin::http::detail {
namespace {

constexpr std::size_t largest_proxy_answer = std::size_t{64} << 10;

std::string first_set_of(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    if (const char* value = secure_getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

/// `entry` is one of those in `no_proxy`, in lower case.
bool exempts(std::string_view entry, const http::Url& url, const std::optional<net::Address>& ip) {
  if (entry == "*") return true;
  const std::size_t colon = entry.rfind(':');
  if (colon != std::string_view::npos && (entry.find(':') == colon || entry.contains("]:"))) {
    if (colon + 1 != entry.size() && !url.address.ends_with(entry.substr(colon))) return false;
    entry = entry.substr(0, colon);
  }
  if (const std::optional<Subnet> subnet = Subnet::parse(entry)) return ip && subnet->contains(*ip);
  if (entry.empty() || ip) return false;
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return url.host.ends_with(entry);
  return url.host == entry || url.host.ends_with(fmt::format(".{}", entry));
}

bool is_reached_directly(const http::ForwardProxy& settings, const http::Url& url) {
  const std::optional<net::Address> ip = parse_ip(url.host);
  if (!settings.for_loopback && (url.host == "localhost" || (ip && ip->is_loopback()))) return true;
  const std::string entries = in_lower_case(settings.no_proxy);
  for (std::string_view rest = entries; !rest.empty();) {
    if (exempts(trim(take_until(rest, ',')), url, ip)) return true;
  }
  return false;
}

Result<> ask_for_tunnel(const Context& ctx, net::Conn& conn, const http::Url& proxy, std::string_view address) {
  DUNLIN_TRY(conn.write(ctx, fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\nUser-Agent: dunlin\r\n{1}\r\n", address,
                                         proxy_credentials(proxy))));
  ResponseParser parser(largest_proxy_answer, true);
  Buffer input;
  std::optional<ResponseHead> head;
  while (!head) {
    // A byte at a time, since an HTTP/2 server may speak first, and its bytes must stay in the socket.
    const Result<std::size_t> count = conn.read(ctx, input.reserve(1).first(1));
    if (!count && count.error() == Errc::eof) return fail(std::errc::connection_reset, "it closed the connection");
    if (!count) return fail(count.error());
    input.commit(1);
    head = DUNLIN_TRY(parser.parse_head(input));
  }
  if (head->status / 100 == 2) return {};
  return fail(head->status >= 500 ? std::errc::host_unreachable : std::errc::permission_denied,
              fmt::format("it answered CONNECT with {} {}", head->status, http::reason_phrase(head->status)));
}

}  // namespace

Result<std::optional<http::Url>> proxy_for(const http::ForwardProxy& settings, const http::Url& url) {
  const std::string_view text = trim(url.secure ? settings.https : settings.http);
  if (text.empty() || is_reached_directly(settings, url)) return std::nullopt;
  Result<http::Url> proxy = http::Url::parse(fmt::format("{}{}", text.contains("://") ? "" : "http://", text));
  if (!proxy) return fail(proxy.error().wrap(url.secure ? "the proxy for https" : "the proxy for http"));
  if (proxy->secure && url.secure) {
    return fail(std::errc::not_supported,
                "the proxy for https must itself have an http:// URL, since TLS inside TLS is not supported");
  }
  return *std::move(proxy);
}

std::string proxy_credentials(const http::Url& proxy) {
  return proxy.authorization.empty() ? "" : fmt::format("Proxy-Authorization: {}\r\n", proxy.authorization);
}

Result<> open_tunnel(const Context& ctx, net::Conn& conn, const http::Url& proxy, std::string_view address) {
  const Result<> joined = ask_for_tunnel(ctx, conn, proxy, address);
  return joined ? joined : fail(joined.error().wrap(fmt::format("the proxy {}", proxy.address)));
}

}  // namespace dunlin::http::detail

namespace dunlin::http {

ForwardProxy ForwardProxy::from_environment() {
  if (dunlin::detail::is_simulated()) return {};
  const bool is_cgi = !detail::first_set_of({"REQUEST_METHOD"}).empty();
  return {.http = is_cgi ? detail::first_set_of({"http_proxy"}) : detail::first_set_of({"HTTP_PROXY", "http_proxy"}),
          .https = detail::first_set_of({"HTTPS_PROXY", "https_proxy"}),
          .no_proxy = detail::first_set_of({"NO_PROXY", "no_proxy"})};
}

}  // namespace dunlin::http
