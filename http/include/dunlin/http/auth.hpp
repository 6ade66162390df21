/// @file
/// Passwords, API keys and signed cookies. For tokens, see `<dunlin/http/jwt.hpp>`.
#pragma once

#include <dunlin/core/secret.hpp>
#include <dunlin/http/cookie.hpp>
#include <dunlin/http/router.hpp>

#include <string>
#include <vector>

namespace dunlin::http::detail {
[[noreturn]] void panic_for_missing_claims();
}

namespace dunlin::http {

/// The key under which authentication puts a `T` in the request's context. Your own middleware may use it too.
template <class T>
inline constexpr Key<T> claims_key{"claims"};

/// Returns what authentication has learned of the caller: an Account, or the claims of a token.
///
/// It panics if no middleware around the route has given a `T`, so a route that was left unguarded answers 500.
template <class T>
[[nodiscard]] T claims(const Context& ctx) {
  const T* found = ctx.value(claims_key<T>);
  if (found == nullptr) detail::panic_for_missing_claims();
  return *found;
}

/// Returns the claims in the request's context.
template <class T>
[[nodiscard]] T claims(const Request& request) {
  return claims<T>(request.context());
}

/// The caller that `basic_auth` or `api_key` has recognized: `http::claims<http::Account>(req).name`.
struct Account {
  std::string name;  ///< The name of its Credential.
};

/// A caller's name, with its password or key.
struct Credential {
  std::string name;  ///< The user, or the owner of the key.
  Secret secret;     ///< The password or the key.
};

/// Options for `basic_auth`.
struct BasicAuthOptions {
  /// The users. They are compared in constant time.
  std::vector<Credential> users = {};
  /// If set, this decides for a name and a password that are not in `users`. It may wait, as for a database.
  std::function<Result<bool>(const Context&, std::string_view name, std::string_view password)> check = {};
  /// The name under which a browser remembers the password.
  std::string realm = "service";
};

/// Returns middleware that answers 401 unless the request has a user's name and password, by HTTP Basic authentication.
/// Use it only over TLS. Panics if there is neither a user nor a `check`, if a password is empty, or if a name has a
/// colon.
[[nodiscard]] MiddlewareFunction basic_auth(BasicAuthOptions options);

/// Options for `api_key`.
struct ApiKeyOptions {
  /// The keys. They are compared in constant time.
  std::vector<Credential> keys = {};
  /// The header that has the key. With `Authorization`, the key is a bearer token.
  std::string header = "X-API-Key";
};

/// Returns middleware that answers 401 unless the request has one of the keys. Panics if there is no key, or one is
/// empty.
[[nodiscard]] MiddlewareFunction api_key(const ApiKeyOptions& options);

/// Marks your own middleware as asking for credentials, so that the OpenAPI document shows them for its routes.
template <Middleware F>
[[nodiscard]] MiddlewareFunction with_security(SecurityScheme scheme, F middleware) {
  auto call = [fn = std::move(middleware)](Request& request, Next next) mutable {
    return detail::respond(fn, request, next);
  };
  return detail::Authenticates{std::move(call), std::move(scheme)};
}

/// Returns `a == b`, in a time that does not show how much of them is the same. Use it to compare secrets.
[[nodiscard]] bool equal_in_constant_time(std::string_view a, std::string_view b);

/// Sets and reads cookies that a client can read, but cannot change. Any thread may use it.
class CookieSigner {
 public:
  /// Signs with `key`, and also accepts what one of `older_keys` has signed. Panics if a key has fewer than 32 bytes.
  explicit CookieSigner(Secret key, std::vector<Secret> older_keys = {});

  /// Does what `set_cookie` does, and signs the cookie's name, its value, and the time at which its `max_age` ends.
  void set(Response& response, Cookie cookie) const;

  /// Returns the value of the cookie `name`. Returns nothing if that is missing, has been changed, or has expired.
  [[nodiscard]] std::optional<std::string> get(const Request& request, std::string_view name) const;

 private:
  std::vector<Secret> keys_;
};

}  // namespace dunlin::http
