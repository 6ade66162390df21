// What pages of other origins may do. With CORS the server only says what it allows, and it is the browser that
// refuses.
#include <dunlin/http/middleware.hpp>

#include <fmt/ranges.h>

#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/origin.hpp"

namespace dunlin::http {
namespace {

std::string as_list(const std::vector<std::string>& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

/// Returns whether "*" is among them.
bool normalize_origins(std::string_view caller, std::vector<std::string>& origins) {
  for (std::string& origin : origins) {
    origin = detail::normal_origin(origin);
    if (origin != "*" && (!origin.contains("://") || std::ranges::count(origin, '/') != 2 || origin.contains('*'))) {
      throw std::invalid_argument(
          fmt::format("{}: \"{}\" is not an origin such as https://example.com", caller, detail::printable(origin)));
    }
  }
  return std::ranges::count(origins, "*") != 0;
}

Response answer_preflight(const Request& request, const CorsOptions& options, bool allowed) {
  Response response{.status = 204, .headers = {{"Vary", "Access-Control-Request-Headers"}}};
  if (!allowed) return response;
  const std::string headers =
      options.headers.empty()
          ? fmt::format("{}", fmt::join(request.headers().all("Access-Control-Request-Headers"), ", "))
          : as_list(options.headers);
  if (!headers.empty()) response.headers.add("Access-Control-Allow-Headers", headers);
  response.headers.add("Access-Control-Allow-Methods", as_list(options.methods));
  response.headers.add("Access-Control-Max-Age", std::to_string(options.max_age.count()));
  return response;
}

}  // namespace

MiddlewareFunction cors(CorsOptions options) {
  if (options.origins.empty()) throw std::invalid_argument("http::cors needs at least one origin, or \"*\"");
  const bool any_origin = normalize_origins("http::cors", options.origins);
  if (any_origin && options.credentials) {
    throw std::invalid_argument(
        "http::cors: with credentials, \"*\" would let any site act as the user; list the allowed origins");
  }
  return detail::SeesRefusals{[options = std::move(options), any_origin](Request& request, Next next) {
    const std::string origin(request.headers().get("Origin").value_or(""));
    const bool allowed = any_origin || std::ranges::count(options.origins, detail::normal_origin(origin)) != 0;
    const bool is_preflight =
        request.method() == "OPTIONS" && !origin.empty() && request.headers().contains("Access-Control-Request-Method");
    // "*" is for requests that have none of the credentials that a browser adds by itself. A form's post has them.
    const auto is_anonymous = [&] {
      return !request.headers().contains("Cookie") && request.tls().value_or(net::TlsInfo()).peer_certificate.empty() &&
             (!request.headers().contains("Authorization") || request.bearer_token());
    };
    if (allowed && !origin.empty() && (!any_origin || is_anonymous()))
      detail::RequestAccess::origin_is_trusted(request) = true;
    Response response = is_preflight ? answer_preflight(request, options, allowed) : next(request);

    // Also where there was no Origin, or a cache would give this answer to a request that has one.
    if (!any_origin) response.headers.add("Vary", "Origin");
    if (!allowed) return response;
    response.headers.set("Access-Control-Allow-Origin", any_origin ? "*" : origin);
    if (options.credentials) response.headers.set("Access-Control-Allow-Credentials", "true");
    if (!is_preflight && !options.expose_headers.empty()) {
      response.headers.set("Access-Control-Expose-Headers", as_list(options.expose_headers));
    }
    return response;
  }};
}

MiddlewareFunction check_origin(OriginOptions options) {
  const bool any_origin = normalize_origins("http::check_origin", options.trusted);
  return [options = std::move(options), any_origin](Request& request, Next next) {
    const std::optional<std::string_view> origin = request.headers().get("Origin");
    if (any_origin || (origin && std::ranges::count(options.trusted, detail::normal_origin(*origin)) != 0))
      detail::RequestAccess::origin_is_trusted(request) = true;
    const Result<> checked = detail::refuse_if_forged(request);
    return checked ? next(request) : detail::failure_response(checked.error());
  };
}

}  // namespace dunlin::http
