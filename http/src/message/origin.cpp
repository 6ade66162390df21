#include "message/origin.hpp"

#include <dunlin/http/response.hpp>

#include "message/access.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

std::string_view without_suffix(std::string_view text, std::string_view suffix) noexcept {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

}  // namespace

std::string normal_origin(std::string_view text) {
  const std::string origin = in_lower_case(without_suffix(trim(text), "/"));
  return std::string(without_suffix(origin, origin.starts_with("https://") ? ":443" : ":80"));
}

// A server that is not itself speaking TLS may be behind a proxy that is, and a proxy may have changed Host. Another
// site's page cannot have a browser send X-Forwarded-Host, so for this purpose the header needs no trusted proxy.
bool is_own_origin(std::string_view origin, const http::Request& request) {
  const auto is_at = [&](std::string_view scheme, std::string_view host) {
    return normal_origin(origin) == normal_origin(fmt::format("{}://{}", scheme, host));
  };
  if (is_at("https", request.host()) || (is_at("http", request.host()) && !request.tls())) return true;
  std::string_view hosts = request.headers().get("X-Forwarded-Host").value_or("");
  const std::string_view host = trim(take_until(hosts, ','));
  const bool was_secure = request.headers().get("X-Forwarded-Proto").value_or("").starts_with("https");
  return !host.empty() && (is_at("https", host) || (is_at("http", host) && !was_secure));
}

// Sec-Fetch-Site is right also behind a proxy that changes Host, but browsers send it only to https and localhost.
bool is_cross_origin(const http::Request& request) {
  if (const auto site = request.headers().get("Sec-Fetch-Site")) return *site != "same-origin" && *site != "none";
  const std::optional<std::string_view> origin = request.headers().get("Origin");
  return origin && !is_own_origin(*origin, request);
}

bool may_be_forged(const http::Request& request) {
  const std::string_view method = request.method();
  return method != "GET" && method != "HEAD" && method != "OPTIONS" && !RequestAccess::origin_is_trusted(request) &&
         is_cross_origin(request);
}

Result<> refuse_if_forged(const http::Request& request) {
  if (!may_be_forged(request)) return {};
  return http::fail(403, "this request comes from a page of another origin, which the server does not trust");
}

}  // namespace dunlin::http::detail
