/// @file
/// Setting cookies. To read cookies, use `Request::cookie`.
#pragma once

#include <dunlin/http/response.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace dunlin::http {

/// Whether a browser sends a cookie with requests that start on other sites.
enum class SameSite : std::uint8_t {
  lax,     ///< Only when the user navigates to your site, as by following a link.
  strict,  ///< Never.
  none,    ///< Always. The cookie is then also marked Secure.
};

/// A cookie for `set_cookie`.
struct Cookie {
  /// The cookie's name, which must be a valid HTTP token.
  std::string name = {};
  /// The value, which may be any bytes. Bytes that a cookie cannot hold are percent-encoded, and `Request::cookie`
  /// decodes them.
  std::string value = {};
  /// The browser sends the cookie only for this path and the paths below it.
  std::string path = "/";
  /// If set, the browser sends the cookie to this domain and its subdomains. Otherwise only this host gets the cookie.
  std::string domain = {};
  /// How long the browser keeps the cookie. If this is not set, the cookie lasts until the browser closes. Zero deletes
  /// the cookie.
  std::optional<std::chrono::seconds> max_age = {};
  /// Has the browser send the cookie only over HTTPS. `SameSite::none` implies this, and so does a name that starts
  /// with `__Secure-` or `__Host-`.
  bool secure = false;
  /// Hides the cookie from the page's scripts.
  bool http_only = true;
  /// Whether the browser sends the cookie with requests that start on other sites.
  SameSite same_site = SameSite::lax;
};

/// Adds a Set-Cookie header to `response`. Panics if the cookie's name is not a valid HTTP token.
void set_cookie(Response& response, const Cookie& cookie);

}  // namespace dunlin::http
