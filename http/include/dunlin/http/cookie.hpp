#pragma once

#include <dunlin/http/response.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace dunlin::http {

enum class SameSite : std::uint8_t { lax, strict, none };

struct Cookie {
  std::string name = {};
  /// Any bytes. Those that a cookie cannot hold are percent-encoded, and `Request::cookie` decodes them.
  std::string value = {};
  std::string path = "/";
  std::string domain = {};
  /// Without one, the cookie lasts until the browser closes. Zero deletes it.
  std::optional<std::chrono::seconds> max_age = {};
  /// `SameSite::none` implies it, as does a name that starts with "__Secure-" or "__Host-".
  bool secure = false;
  bool http_only = true;
  SameSite same_site = SameSite::lax;
};

/// Adds a Set-Cookie header. Panics if the name is not a token.
void set_cookie(Response& response, const Cookie& cookie);

}  // namespace dunlin::http
