#include <dunlin/http/proxy.hpp>

#include <fmt/ranges.h>

#include <limits>
#include <set>
#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/path.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

using http::Url;
using Names = std::set<std::string>;

/// The standard fields that speak of one connection.
bool is_hop_by_hop(const std::string& name) {
  static const Names names = {"connection", "keep-alive", "proxy-connection",  "proxy-authenticate", "te",
                              "trailer",    "upgrade",    "transfer-encoding", "proxy-authorization"};
  return names.contains(name);
}

/// The others that do.
Names named_by_connection(const http::Headers& headers) {
  Names names;
  for (std::string_view list : headers.all("Connection")) {
    while (!list.empty()) names.insert(in_lower_case(trim(take_until(list, ','))));
  }
  return names;
}

http::Headers for_caller(const http::Headers& reply) {
  const Names named = named_by_connection(reply);
  http::Headers kept;
  for (const http::Field field : reply) {
    const std::string name = in_lower_case(field.name);
    if (!is_hop_by_hop(name) && !named.contains(name)) kept.add(field.name, field.value);
  }
  return kept;
}

/// A caller has no say in the fields that middleware has added. It cannot have one dropped by naming it in Connection,
/// nor slip in a twin with underscores, which CGI, WSGI and PHP would take for the same field.
http::Headers for_upstream(const http::Request& request) {
  const Names named = named_by_connection(request.headers());
  Names ours = {"x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"};
  for (const http::Field field : request.headers()) {
    if (RequestAccess::is_added(request, field)) ours.insert(in_lower_case(field.name));
  }
  const auto is_twin = [&](std::string name) {
    if (name.find_first_of("_.") == std::string::npos) return false;
    std::ranges::replace_if(name, [](char c) { return c == '_' || c == '.'; }, '-');
    return ours.contains(name);
  };

  http::Headers kept;
  for (const http::Field field : request.headers()) {
    const std::string name = in_lower_case(field.name);
    const bool is_dropped = named.contains(name) && !RequestAccess::is_added(request, field);
    if (!is_dropped && !is_twin(name) && !is_hop_by_hop(name)) kept.add(field.name, field.value);
  }
  return kept;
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

http::Transport transport_of(http::ClientOptions options) {
  if (options.transport) return options.transport;
  options.max_connections_per_host = options.max_connections_per_host.value_or(std::numeric_limits<int>::max());
  return http::network_transport(options);
}

Result<> relay_reply(const Context& ctx, http::ReplyBody& from, http::BodyWriter& to) {
  for (;;) {
    const std::string_view piece = DUNLIN_TRY(from.read_piece(ctx));
    if (piece.empty()) break;
    DUNLIN_TRY(to.write(ctx, piece));
  }
  // The body is whole without them, if a middleware's writer cannot take them.
  if (const http::Headers trailers = from.trailers(); !trailers.empty()) std::ignore = to.set_trailers(trailers);
  return {};
}

class Proxy {
 public:
  Proxy(Url upstream, const http::ProxyOptions& options)
      : upstream_(std::move(upstream)),
        prefix_(options.strip_prefix),
        keep_host_(options.keep_host),
        transport_(transport_of(options.client)) {
    if (upstream_.target.ends_with('/')) upstream_.target.pop_back();
    if (!prefix_.starts_with('/')) prefix_.insert(0, 1, '/');
    if (prefix_.ends_with('/')) prefix_.pop_back();
  }

  Result<http::Response> forward(http::Request& request) {
    if (climbs(request.raw_path())) return http::fail(400, std::string(climbing_complaint));
    if (RequestAccess::path_is_disputed(request)) return http::fail(400, std::string(ambiguity_complaint));
    if (RequestAccess::head(request).body_is_too_large()) DUNLIN_TRY(request.body());
    const Context ctx = request.context();
    const Url url = url_for(request);
    Result<http::StreamingReply> reply = transport_(ctx, url, outgoing(request, url));
    if (!reply) return explain(reply.error(), ctx, request);
    http::Response response{.status = reply->status, .headers = for_caller(reply->headers)};
    response.stream = [body = std::move(reply->body)](const Context& stream_ctx, http::BodyWriter& out) mutable {
      return relay_reply(stream_ctx, body, out);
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

  [[nodiscard]] std::shared_ptr<http::ClientRequest> outgoing(http::Request& request, const Url& url) const {
    auto sent = std::make_shared<http::ClientRequest>();
    sent->method = request.method();
    sent->url = url.text();
    http::Headers& headers = sent->headers = for_upstream(request);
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
    if (is_status(error) || http::status_of(error) == 503) return fail(error);
    if (ctx.done()) return fail(ctx.check().error().wrap(fmt::format("the upstream {}", upstream_.origin())));
    if (log_limit_.allow())
      log("{}: the upstream {}: {}", describe(request), upstream_.origin(), printable(error.explain()));
    return http::fail(error == Errc::deadline_exceeded ? 504 : 502);
  }

  Url upstream_;
  std::string prefix_;
  bool keep_host_;
  http::Transport transport_;
  LogLimit log_limit_;
};

}  // namespace
}  // namespace dunlin::http::detail

namespace dunlin::http {

HandlerFunction reverse_proxy(std::string_view upstream, const ProxyOptions& options) {
  Result<Url> url = Url::parse(upstream);
  if (!url) throw std::invalid_argument(url.error().wrap("reverse_proxy").message());
  if (url->target.contains('?')) throw std::invalid_argument("reverse_proxy: the upstream's URL may not have a query");
  return [proxy = std::make_shared<detail::Proxy>(*std::move(url), options)](Request& request) {
    return proxy->forward(request);
  };
}

}  // namespace dunlin::http
