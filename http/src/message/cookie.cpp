#include "message/cookie.hpp"

#include <dunlin/http/cookie.hpp>

#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/syntax.hpp"

namespace dunlin {

void http::detail::parse_cookies(std::string_view field, http::Query& cookies) {
  while (!field.empty()) {
    std::string_view value = take_until(field, ';');
    if (!value.contains('=')) continue;
    const std::string_view name = trim(take_until(value, '='));
    value = trim(value);
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) value = value.substr(1, value.size() - 2);
    if (!name.empty()) cookies.add(std::string(name), percent_decode(value));
  }
}

void http::set_cookie(Response& response, const Cookie& cookie) {
  using detail::percent_encode;
  if (!detail::is_token(cookie.name)) {
    throw std::invalid_argument(fmt::format("\"{}\" is not a valid cookie name", detail::printable(cookie.name)));
  }
  std::string field = fmt::format("{}={}", cookie.name, percent_encode(cookie.value, "!#$&'()*+/:<=>?@[]^`{|}"));
  if (!cookie.path.empty()) field += "; Path=" + percent_encode(cookie.path, "!$%&'()*+,/:=@");
  if (!cookie.domain.empty()) field += "; Domain=" + percent_encode(cookie.domain, "");
  if (cookie.max_age) field += fmt::format("; Max-Age={}", std::max(*cookie.max_age, 0s).count());
  // Without it, a browser would drop these in silence.
  const bool needs_secure =
      cookie.same_site == SameSite::none || cookie.name.starts_with("__Secure-") || cookie.name.starts_with("__Host-");
  if (cookie.secure || needs_secure) field += "; Secure";
  if (cookie.http_only) field += "; HttpOnly";
  constexpr std::array same_site_names = {"Lax", "Strict", "None"};
  field += fmt::format("; SameSite={}", same_site_names.at(std::to_underlying(cookie.same_site)));
  response.headers.add("Set-Cookie", field);
}

}  // namespace dunlin
