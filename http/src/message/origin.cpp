#include "message/origin.hpp"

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

// A server that is not itself speaking TLS may be behind a proxy that is.
bool is_own_origin(std::string_view origin, const http::Request& request) {
  const auto has_scheme = [&](std::string_view scheme) {
    return normal_origin(origin) == normal_origin(fmt::format("{}://{}", scheme, request.host()));
  };
  return has_scheme("https") || (has_scheme("http") && !request.tls());
}

// Sec-Fetch-Site is right also behind a proxy that changes Host, but browsers send it only to https and localhost.
bool is_cross_origin(const http::Request& request) {
  if (const auto site = request.headers().get("Sec-Fetch-Site")) return *site != "same-origin" && *site != "none";
  const std::optional<std::string_view> origin = request.headers().get("Origin");
  return origin && !is_own_origin(*origin, request);
}

}  // namespace dunlin::http::detail
