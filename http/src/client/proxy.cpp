#include <dunlin/detail/log.hpp>
#include <dunlin/http/proxy.hpp>

#include <fmt/ranges.h>

#include <limits>
#include <set>
#include <stdexcept>

#include "client/call.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::detail {
namespace {

/// Without those that speak of one connection: the standard ones, and any that Connection names.
http::Headers end_to_end(const http::Headers& headers) {
  std::set<std::string> dropped = {"connection", "keep-alive", "proxy-connection",  "proxy-authenticate", "te",
                                   "trailer",    "upgrade",    "transfer-encoding", "proxy-authorization"};
  for (std::string_view list : headers.all("Connection")) {
    while (!list.empty()) dropped.insert(in_lower_case(trim(take_until(list, ','))));
  }
  http::Headers kept;
  for (const http::Field field : headers) {
    if (!dropped.contains(in_lower_case(field.name))) kept.add(field.name, field.value);
  }
  return kept;
}

/// The upstream would resolve it, and so leave the base path or the route.
bool climbs(std::string_view path) noexcept {
  while (!path.empty()) {
    std::string_view segment = path.substr(0, path.find_first_of("/\\"));
    path.remove_prefix(std::min(segment.size() + 1, path.size()));
    if (take_until(segment, ';') == "..") return true;
  }
  return false;
}

Result<> relay_body(const Context& ctx, BodySource& from, http::BodyWriter& to) {
  for (;;) {
    const std::string_view piece = DUNLIN_TRY(from.next(ctx));
    if (piece.empty()) return {};
    DUNLIN_TRY(to.write(ctx, piece));
  }
}

/// `path`, as it was sent, less the segments that decode to those of `prefix`.
std::string_view without_prefix(std::string_view path, std::string_view prefix) {
  std::string_view rest = path;
  while (!prefix.empty()) {
    if (rest.empty() || percent_decode(take_segment(rest)) != percent_decode(take_segment(prefix))) return path;
  }
  return rest;
}

http::ClientOptions with_a_connection_each(http::ClientOptions options) {
  options.max_connections_per_host = options.max_connections_per_host.value_or(std::numeric_limits<int>::max());
  return options;
}

class Proxy {
 public:
  Proxy(Url upstream, const http::ProxyOptions& options)
      : upstream_(std::move(upstream)),
        prefix_(options.strip_prefix),
        keep_host_(options.keep_host),
        pool_(std::make_shared<ConnectionPool>(with_a_connection_each(options.client))) {
    if (upstream_.target.ends_with('/')) upstream_.target.pop_back();
    if (!prefix_.starts_with('/')) prefix_.insert(0, 1, '/');
    if (prefix_.ends_with('/')) prefix_.pop_back();
  }

  Result<http::Response> forward(http::Request& request) {
    if (climbs(request.path())) return http::fail(400, "the path has a \"..\" segment");
    const Context ctx = request.context();
    Result<std::unique_ptr<Call>> call = Call::make(ctx, pool_, url_for(request), outgoing(request));
    if (!call) return explain(call.error(), ctx, request);
    http::Response response{.status = (*call)->head.status, .headers = end_to_end((*call)->head.headers)};
    response.stream = [source = *std::move(call)](const Context& stream_ctx, http::BodyWriter& out) {
      return relay_body(stream_ctx, *source, out);
    };
    return response;
  }

 private:
  /// The target goes on as it was sent.
  [[nodiscard]] Url url_for(const http::Request& request) const {
    Url url = upstream_;
    url.target += without_prefix(request.raw_path(), prefix_);
    if (url.target.empty()) url.target = "/";
    if (request.target().contains('?')) url.target += fmt::format("?{}", request.raw_query());
    return url;
  }

  [[nodiscard]] std::shared_ptr<http::ClientRequest> outgoing(http::Request& request) const {
    auto sent = std::make_shared<http::ClientRequest>();
    sent->method = request.method();
    http::Headers& headers = sent->headers = end_to_end(request.headers());
    headers.remove("Expect").remove("Host").remove("Forwarded");
    if (keep_host_) headers.add("Host", request.host());
    if (!upstream_.authorization.empty()) headers.set("Authorization", upstream_.authorization);

    std::vector<std::string_view> callers = headers.all("X-Forwarded-For");
    const bool is_local = request.remote_address().family() == net::Address::Family::local;
    const std::string caller = is_local ? "unknown" : request.remote_address().host();
    callers.emplace_back(caller);
    headers.set("X-Forwarded-For", fmt::format("{}", fmt::join(callers, ", ")));
    headers.set("X-Forwarded-Host", request.host()).set("X-Forwarded-Proto", request.tls() ? "https" : "http");

    if (!RequestAccess::as_source(request.body_reader()).finished()) {
      sent->stream = [&body = request.body_reader()](const Context& ctx, http::BodyWriter& out) {
        return relay_body(ctx, RequestAccess::as_source(body), out);
      };
    }
    return sent;
  }

  std::unexpected<Error> explain(const Error& error, const Context& ctx, const http::Request& request) {
    const bool callers_fault = is_status(error) || error == Errc::too_large;
    if (callers_fault || ctx.done()) return fail(error);
    if (log_limit_.allow())
      log("{}: the upstream {}: {}", describe(request), upstream_.origin(), printable(error.message()));
    return http::fail(error == Errc::deadline_exceeded ? 504 : 502);
  }

  Url upstream_;
  std::string prefix_;
  bool keep_host_;
  std::shared_ptr<ConnectionPool> pool_;
  LogLimit log_limit_;
};

}  // namespace
}  // namespace dunlin::detail

namespace dunlin::http {

HandlerFunction reverse_proxy(std::string_view upstream, const ProxyOptions& options) {
  Result<detail::Url> url = detail::parse_url(upstream);
  if (!url) throw std::invalid_argument(url.error().wrap("reverse_proxy").message());
  if (url->target.contains('?')) throw std::invalid_argument("reverse_proxy: the upstream's URL may not have a query");
  return [proxy = std::make_shared<detail::Proxy>(*std::move(url), options)](Request& request) {
    return proxy->forward(request);
  };
}

}  // namespace dunlin::http
