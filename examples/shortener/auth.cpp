#include <openssl/crypto.h>

#include "routes.hpp"

namespace shortener {
namespace {

/// A browser cannot give a WebSocket a header, so there the token may be in the query (RFC 6750, section 2.3).
std::string_view token_of(const http::Request& req) {
  if (const auto token = req.bearer_token()) return *token;
  return req.headers().contains("Sec-WebSocket-Key") ? req.query("access_token").value_or("") : "";
}

}  // namespace

http::MiddlewareFunction require_token(const std::string& token) {
  return [token](http::Request& req, http::Next next) {
    // The time that this takes tells nothing of where a guess went wrong.
    const std::string_view given = token_of(req);
    if (given.size() == token.size() && CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0) return next(req);

    http::Response refusal = http::text(given.empty() ? "send Authorization: Bearer TOKEN" : "the token is wrong", 401);
    refusal.headers.set("WWW-Authenticate", "Bearer");
    return refusal;
  };
}

}  // namespace shortener
