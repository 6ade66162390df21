/// @file
/// `Router`, which chooses a handler for each request, and runs middleware around it.
#pragma once

#include <dunlin/detail/respond.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http::detail {
struct Dispatch;
class Operation;
struct RouterState;
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// Limits for one route, or for all the routes of a group or a mount. A field that is not set takes its value from the
/// enclosing router, or from the server.
struct RouteOptions {
  /// Replaces `ServeOptions::max_body`, and may be higher or lower.
  std::optional<std::size_t> max_body = {};
  /// Replaces `ServeOptions::body_timeout`, and may be higher or lower.
  std::optional<Duration> body_timeout = {};
  /// Cancels the request's context if the middleware and the handler take longer than this. It replaces the limit of an
  /// `http::timeout` middleware that was given to `Router::use`.
  std::optional<Duration> timeout = {};
  /// Decides which requests go first when the server is overloaded. If this is not set, a route that ends in
  /// `/healthz`, `/readyz` or `/livez` is critical.
  std::optional<Priority> priority = {};

  /// Compares every field.
  friend bool operator==(const RouteOptions&, const RouteOptions&) = default;
};

/// How a client says who it is, for the OpenAPI document.
struct SecurityScheme {
  /// The kinds of credential.
  enum class Kind : std::uint8_t {
    bearer,  ///< A token in the Authorization header.
    basic,   ///< A name and a password in the Authorization header.
    header,  ///< A key in the header `name`.
    cookie,  ///< A key or a session in the cookie `name`.
  };

  Kind kind = Kind::bearer;  ///< The kind of credential.
  std::string name = {};     ///< The header or the cookie. For `bearer`, the token's format, such as `JWT`.

  /// Compares every field.
  friend bool operator==(const SecurityScheme&, const SecurityScheme&) = default;
};

/// Describes one route: see `Router::routes`.
struct RouteInfo {
  std::string method;    ///< Such as `GET`, or `*` for a route that `Router::any` added.
  std::string pattern;   ///< The whole pattern, with the prefix of any group or mount.
  RouteOptions options;  ///< The route's limits.
  /// What the middleware around the route asks for.
  std::vector<SecurityScheme> security = {};
  /// @cond
  std::shared_ptr<const detail::Operation> operation = {};  // of a typed endpoint
  /// @endcond
};

/// The rest of the chain that a middleware wraps: the later middleware, and then the handler.
class Next {
 public:
  /// Runs the rest of the chain, waits for it, and returns its response. An error or a panic has already become a
  /// response, such as a 500. A streamed body has not been written yet.
  [[nodiscard]] Response operator()(Request& request) const;

 private:
  friend struct detail::Dispatch;

  Next(const detail::Dispatch& dispatch, std::size_t position) noexcept : dispatch_(&dispatch), position_(position) {}

  const detail::Dispatch* dispatch_;
  std::size_t position_;
};

}  // namespace dunlin::http

namespace dunlin::http::detail {

using ErasedHandler = std::move_only_function<http::Response(http::Request&)>;

/// Marks one of dunlin's own middleware as quick, and as reading no body. Such middleware also runs for a request that
/// the server is refusing, so the refusal gets its line in the access log and its CORS headers.
struct SeesRefusals {
  http::Response operator()(http::Request& request, http::Next next) const { return fn(request, next); }

  std::function<http::Response(http::Request&, http::Next)> fn;
};

/// Marks middleware as asking for credentials.
struct Authenticates {
  http::Response operator()(http::Request& request, http::Next next) const { return fn(request, next); }

  std::function<http::Response(http::Request&, http::Next)> fn;
  http::SecurityScheme scheme;
};

struct ErasedMiddleware {
  bool sees_refusals;
  std::optional<http::SecurityScheme> scheme;
  std::move_only_function<http::Response(http::Request&, http::Next)> call;
};

template <class F>
ErasedMiddleware erase_middleware(F&& middleware) {
  bool sees_refusals = false;
  std::optional<http::SecurityScheme> scheme;
  if constexpr (std::same_as<std::decay_t<F>, decltype(SeesRefusals::fn)>) {
    sees_refusals = middleware.template target<SeesRefusals>() != nullptr;
    if (const auto* guard = middleware.template target<Authenticates>()) scheme = guard->scheme;
  }
  auto call = [fn = std::forward<F>(middleware)](http::Request& request, http::Next next) mutable {
    return respond_as_middleware(fn, request, next);
  };
  return {sees_refusals, std::move(scheme), std::move(call)};
}

/// The arguments that follow a route's pattern.
struct RouteSteps {
  template <class First, class... Rest>
  void append(First&& first, Rest&&... rest) {
    if constexpr (std::same_as<std::remove_cvref_t<First>, http::RouteOptions>) {
      static_assert(sizeof...(Rest) != 0, "put a route's RouteOptions before its handler");
      options = first;
      append(std::forward<Rest>(rest)...);
    } else if constexpr (sizeof...(Rest) == 0) {
      if constexpr (requires { operation = first.operation(); }) operation = first.operation();
      handler = [fn = std::forward<First>(first)](http::Request& request) mutable {
        return respond_as_handler(fn, request);
      };
    } else {
      middleware.push_back(erase_middleware(std::forward<First>(first)));
      append(std::forward<Rest>(rest)...);
    }
  }

  std::vector<ErasedMiddleware> middleware;
  ErasedHandler handler;
  std::shared_ptr<const Operation> operation;
  http::RouteOptions options;
};

}  // namespace dunlin::http::detail

namespace dunlin::http {

/// A function that answers requests. It takes `(Request&)`, and returns `Response` or `Result<Response>`. Many
/// goroutines call the same handler at once.
template <class F>
concept Handler = detail::ReturnsResponse<std::decay_t<F>, Request&>;

/// A function that runs around a handler. It takes `(Request&, Next)`, and returns `Response` or `Result<Response>`.
///
/// ```cpp
/// app.use([](http::Request& req, http::Next next) -> Result<http::Response> {
///   if (!req.bearer_token()) return http::fail(401);
///   return next(req);
/// });
/// ```
template <class F>
concept Middleware = detail::ReturnsResponse<std::decay_t<F>, Request&, Next>;

/// Holds any handler. dunlin's own handlers, such as `http::files`, have this type.
using HandlerFunction = std::function<Result<Response>(Request&)>;

/// Holds a middleware. dunlin's own middleware, such as `http::gzip`, has this type.
using MiddlewareFunction = std::function<Response(Request&, Next)>;

/// Chooses a handler for each request, by its method and path. Add all the routes first, and then serve the router.
///
/// ```cpp
/// http::Router app;
/// app.get("/hello/{name}", [](http::Request& req) { return http::text(req.param("name")); });
/// return http::serve(ctx, "127.0.0.1:8080", app);
/// ```
///
/// - In a pattern, `{name}` matches one segment that is not empty. A final `{name...}` matches everything after the
///   slash. `Request::param` returns the values.
/// - The most specific route wins, whatever order you add routes in. Segments are compared from the left: a literal
///   beats `{name}`, and `{name}` beats `{name...}`.
/// - A GET route also answers HEAD.
/// - A path that matches only under other methods gets a 405, or a 204 for OPTIONS, with an Allow header.
/// - A path with a `..` segment gets a 404, however the segment is encoded.
///
/// Adding a route panics if its pattern is malformed, if the route is already there, if no request could reach it, or
/// if one of its timeouts is not above zero.
///
/// A Router is itself a Handler. Wherever you use it, it matches its patterns against the whole path.
class Router {
 public:
  /// Makes a router with no routes, which answers 404 to everything.
  Router();
  Router(Router&& other) noexcept;
  Router& operator=(Router&& other) noexcept;
  ~Router();

  /// Adds a route for `method` and `pattern`, and returns this router, so that calls can be chained.
  ///
  /// The last of `steps` is the route's handler. Before the handler you may pass RouteOptions, and middleware for this
  /// route alone, the outermost first: `app.handle("POST", "/notes", require_login, create)`.
  template <class... Steps>
  Router& handle(std::string_view method, std::string_view pattern, Steps&&... steps) {
    static_assert(sizeof...(Steps) != 0, "a route needs a handler: pass one after the pattern");
    detail::RouteSteps erased;
    erased.append(std::forward<Steps>(steps)...);
    return add(method, pattern, std::move(erased));
  }

  /// Adds a route for GET and HEAD. The arguments are as for `handle`.
  template <class... Steps>
  Router& get(std::string_view pattern, Steps&&... steps) {
    return handle("GET", pattern, std::forward<Steps>(steps)...);
  }

  /// Adds a route for POST. The arguments are as for `handle`.
  template <class... Steps>
  Router& post(std::string_view pattern, Steps&&... steps) {
    return handle("POST", pattern, std::forward<Steps>(steps)...);
  }

  /// Adds a route for PUT. The arguments are as for `handle`.
  template <class... Steps>
  Router& put(std::string_view pattern, Steps&&... steps) {
    return handle("PUT", pattern, std::forward<Steps>(steps)...);
  }

  /// Adds a route for PATCH. The arguments are as for `handle`.
  template <class... Steps>
  Router& patch(std::string_view pattern, Steps&&... steps) {
    return handle("PATCH", pattern, std::forward<Steps>(steps)...);
  }

  /// Adds a route for DELETE. The arguments are as for `handle`.
  template <class... Steps>
  Router& del(std::string_view pattern, Steps&&... steps) {
    return handle("DELETE", pattern, std::forward<Steps>(steps)...);
  }

  /// Adds a route for every method that has no route of its own at this pattern. The arguments are as for `handle`.
  template <class... Steps>
  Router& any(std::string_view pattern, Steps&&... steps) {
    return handle("*", pattern, std::forward<Steps>(steps)...);
  }

  /// Runs `middleware` around every request, including 404s, 405s and OPTIONS. The middleware that you add first is
  /// outermost.
  template <class F>
  Router& use(F&& middleware) {
    return add(detail::erase_middleware(std::forward<F>(middleware)));
  }

  /// Adds the routes of `router` under `prefix`, and runs the middleware of `router` for every request under the
  /// prefix. Use this to guard a part of a site.
  ///
  /// That middleware runs inside this router's middleware, whichever route answers. It also runs for paths that only a
  /// file system or another server would read as under the prefix, such as `/a//b` and `/a%2Fb` for the prefix `/a/b`.
  /// `options` apply only to the routes of `router`.
  ///
  /// Panics if `prefix` is malformed. Also panics if another router is mounted at that prefix and either router has
  /// middleware, because the middleware would run for the routes of both. Use `group` for that. A router with no routes
  /// only guards the prefix, and may be mounted beside another.
  Router& mount(std::string_view prefix, Router router, const RouteOptions& options = {});

  /// Adds the routes of `router` under `prefix`, and runs the middleware of `router` only for those routes and for a
  /// browser's CORS preflights to them.
  ///
  /// Groups may share a prefix, and the prefix may be empty. `options` apply only to the routes of `router`. Panics if
  /// `prefix` is malformed.
  Router& group(std::string_view prefix, Router router, const RouteOptions& options = {});

  /// Returns every route in the order in which they were added, including the routes of groups and mounts.
  [[nodiscard]] std::vector<RouteInfo> routes() const;

  /// Answers `request`: runs the middleware and the matching handler, and waits for them. The server calls this.
  [[nodiscard]] Response operator()(Request& request) const;

 private:
  Router& add(std::string_view method, std::string_view pattern, detail::RouteSteps steps);
  Router& add(detail::ErasedMiddleware middleware);

  std::unique_ptr<detail::RouterState> state_;
};

}  // namespace dunlin::http
