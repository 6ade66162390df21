// The server only says what it allows. It is the browser that refuses.
#include <dunlin/http/middleware.hpp>

#include <fmt/ranges.h>

#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/origin.hpp"

namespace dunlin::http {
namespace {

std::string as_list(const std::vector<std::string>& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

void check_origins(CorsOptions& options) {
  if (options.origins.empty()) throw std::invalid_argument("http::cors needs at least one origin, or \"*\"");
  for (std::string& origin : options.origins) {
    origin = detail::normal_origin(origin);
    if (origin == "*" && options.credentials) {
      throw std::invalid_argument(
          "http::cors: with credentials, \"*\" would let any site act as the user; list the allowed origins");
    }
    if (origin != "*" && (!origin.contains("://") || std::ranges::count(origin, '/') != 2 || origin.contains('*'))) {
      throw std::invalid_argument(
          fmt::format("http::cors: \"{}\" is not an origin such as https://example.com", detail::printable(origin)));
    }
  }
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
  check_origins(options);
  const bool any_origin = std::ranges::count(options.origins, "*") != 0;
  return detail::SeesRefusals{[options = std::move(options), any_origin](Request& request, Next next) {
    const std::string origin(request.headers().get("Origin").value_or(""));
    const bool allowed = any_origin || std::ranges::count(options.origins, detail::normal_origin(origin)) != 0;
    const bool is_preflight =
        request.method() == "OPTIONS" && !origin.empty() && request.headers().contains("Access-Control-Request-Method");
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

}  // namespace dunlin::http
