/// @file
/// JSON Web Tokens (RFC 7519), as bearer tokens. `<dunlin/api.hpp>` includes this.
#pragma once

#include <dunlin/http/auth.hpp>
#include <dunlin/http/json.hpp>

namespace dunlin::http {

/// Which tokens to accept. Set `issuer`, `audience`, and at least one of `secret`, `jwks_url` and `public_keys`.
///
/// Each key has one algorithm, and a token that names another is refused: HS256 for the secret, RS256 for an RSA key of
/// at least 2,048 bits, ES256 for a P-256 key, and EdDSA for an Ed25519 or Ed448 key.
struct JwtOptions {
  /// What a token's `iss` must be, or `*` to accept any.
  std::string issuer = {};
  /// What a token's `aud` must be or include, or `*` to accept any. This is the name of your service.
  std::string audience = {};
  /// A key of at least 32 bytes that you share with the issuer.
  Secret secret = {};
  /// The URL of the issuer's JSON Web Key Set. It must be https, unless its host is `localhost` or a loopback address.
  std::string jwks_url = {};
  /// The issuer's keys, each as the text of a PEM public key, a PEM certificate, a JWK or a JWK Set.
  std::vector<std::string> public_keys = {};
  /// How far the issuer's clock may be from this one, for `exp` and `nbf`.
  Duration leeway = 30s;
  /// Refuses a token that has no `exp`.
  bool require_expiry = true;
  /// The key set is fetched again once it is this old, so a key that the issuer has withdrawn stops working.
  Duration jwks_max_age = 5min;
  /// A token that no key fits has the set fetched again, but only once in this time, however many such tokens come.
  Duration jwks_min_interval = 10s;
  /// Lets `jwks_url` be plain http on any host. Whoever can change that traffic can then forge tokens.
  bool jwks_without_tls = false;
  /// The client that fetches the key set, for your own certificate authority or proxy.
  std::optional<Client> client = {};
};

}  // namespace dunlin::http

namespace dunlin::http::detail {
class JwtState;
std::string sign_jwt(const http::JwtOptions& options, std::string_view claims, Duration lifetime);
http::Response refuse_token(const Error& error, const http::Request& request);
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// Checks tokens that do not come in an Authorization header, such as one in a WebSocket's first message. Its copies
/// share their keys, and any goroutine may use one.
class JwtVerifier {
 public:
  /// Makes a verifier, and fetches nothing yet. Panics if an option is missing, or a key is malformed or too short.
  explicit JwtVerifier(JwtOptions options);

  /// Checks `token`, and returns its claims as a described struct. It waits only if it has to fetch the key set.
  ///
  /// Fails with a 401 that says why the token is refused, or with a 503 if the keys cannot be had.
  template <class Claims>
  [[nodiscard]] Result<Claims> verify(const Context& ctx, std::string_view token) const {
    const std::string payload = DUNLIN_TRY(checked_payload(ctx, token));
    Result<Claims> parsed = parse_json<Claims>(payload);
    if (!parsed) return fail(401, "in the token, " + parsed.error().message());
    return parsed;
  }

 private:
  [[nodiscard]] Result<std::string> checked_payload(const Context& ctx, std::string_view token) const;

  std::shared_ptr<detail::JwtState> state_;
};

/// Returns middleware that answers 401 unless the request has a valid bearer token. It panics as JwtVerifier does.
///
/// ```cpp
/// struct User {
///   std::string sub;
/// };
/// DUNLIN_STRUCT(User, sub)
///
/// app.use(http::jwt<User>({.issuer = issuer, .audience = "orders", .jwks_url = url}));
/// app.get("/me", [](http::Request& req) { return http::text(http::claims<User>(req).sub); });
/// ```
template <class Claims>
[[nodiscard]] MiddlewareFunction jwt(JwtOptions options) {
  const auto guard = [verifier = JwtVerifier(std::move(options))](Request& request, Next next) {
    const Context ctx = request.context();
    Result<Claims> verified = verifier.verify<Claims>(ctx, request.bearer_token().value_or(""));
    if (!verified) return detail::refuse_token(verified.error(), request);
    request.set_context(ctx.with_value(claims_key<Claims>, *std::move(verified)));
    return next(request);
  };
  return detail::Authenticates{guard, {SecurityScheme::Kind::bearer, "JWT"}};
}

/// Returns an HS256 token that the same options accept for `lifetime`. It has the members of `claims`, and also `iss`,
/// `aud`, `iat` and `exp` unless those are among them. Panics if `options.secret` has fewer than 32 bytes.
template <class Claims = boost::json::object>
[[nodiscard]] std::string make_jwt(const JwtOptions& options, const Claims& claims, Duration lifetime = 1h) {
  return detail::sign_jwt(options, json(claims).body, lifetime);
}

}  // namespace dunlin::http
