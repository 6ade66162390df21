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
struct RouterState;
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// Limits for one route, or for all of a group or a mount. What is not set is as for the router around it, or the
/// server.
struct RouteOptions {
  /// These two are as in ServeOptions, and may be higher or lower.
  std::optional<std::size_t> max_body = {};
  std::optional<Duration> body_timeout = {};
  /// For the request's Context, while the middleware and the handler run. It stands in for a `timeout` middleware that
  /// was given to `use`.
  std::optional<Duration> timeout = {};
  /// Who goes first when the server is behind. Without one, a route that ends in /healthz, /readyz or /livez is
  /// critical.
  std::optional<Priority> priority = {};

  friend bool operator==(const RouteOptions&, const RouteOptions&) = default;
};

struct RouteInfo {
  std::string method;  // "*" for `any`
  std::string pattern;
  RouteOptions options;
};

/// The rest of the chain, for a middleware. By the time it returns, an error or a panic has become a status.
class Next {
 public:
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

/// A middleware of the library's that is quick and reads no body. It runs also for a request that is being refused,
/// which then gets its access line and its CORS headers.
struct SeesRefusals {
  http::Response operator()(http::Request& request, http::Next next) const { return fn(request, next); }

  std::function<http::Response(http::Request&, http::Next)> fn;
};

struct ErasedMiddleware {
  bool sees_refusals;
  std::move_only_function<http::Response(http::Request&, http::Next)> call;
};

template <class F>
ErasedMiddleware erase_middleware(F&& middleware) {
  bool sees_refusals = false;
  if constexpr (std::same_as<std::decay_t<F>, decltype(SeesRefusals::fn)>) {
    sees_refusals = middleware.template target<SeesRefusals>() != nullptr;
  }
  auto call = [fn = std::forward<F>(middleware)](http::Request& request, http::Next next) mutable {
    return respond_as_middleware(fn, request, next);
  };
  return {sees_refusals, std::move(call)};
}

/// What follows a route's pattern.
struct RouteSteps {
  template <class First, class... Rest>
  void append(First&& first, Rest&&... rest) {
    if constexpr (std::same_as<std::remove_cvref_t<First>, http::RouteOptions>) {
      static_assert(sizeof...(Rest) != 0, "a route's options come before its handler");
      options = first;
      append(std::forward<Rest>(rest)...);
    } else if constexpr (sizeof...(Rest) == 0) {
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
  http::RouteOptions options;
};

}  // namespace dunlin::http::detail

namespace dunlin::http {

/// Takes `(Request&)`, and returns `Response` or `Result<Response>`. Many goroutines call it at once.
template <class F>
concept Handler = detail::ReturnsResponse<std::decay_t<F>, Request&>;

/// Takes `(Request&, Next)`, and returns the same.
template <class F>
concept Middleware = detail::ReturnsResponse<std::decay_t<F>, Request&, Next>;

/// The types of the library's own handlers and middleware.
using HandlerFunction = std::function<Result<Response>(Request&)>;
using MiddlewareFunction = std::function<Response(Request&, Next)>;

/// Chooses a handler by method and path. It is itself a Handler, which matches the whole path wherever it is used.
/// Set it up first, and then serve it.
///
/// In a pattern, `{name}` is one segment that is not empty, and a final `{name...}` is all that follows the slash.
/// The most specific route wins, whatever the order they were added in: from the left, a literal beats `{name}`, which
/// beats `{name...}`. A GET route also answers HEAD. A path that matches only under other methods gets a 405, or for
/// OPTIONS a 204, with `Allow`. A path with a ".." segment, however it is encoded, gets a 404.
///
/// Adding a route panics if its pattern is malformed, if it is there already, if no request could reach it, or if a
/// timeout is not above zero.
class Router {
 public:
  Router();
  Router(Router&& other) noexcept;
  Router& operator=(Router&& other) noexcept;
  ~Router();

  /// `steps` is the route's handler. Middleware for this route alone may come before that, the outermost first:
  /// `app.post("/notes", require_login, create)`. So may its RouteOptions.
  template <class... Steps>
  Router& handle(std::string_view method, std::string_view pattern, Steps&&... steps) {
    static_assert(sizeof...(Steps) != 0, "a route needs a handler");
    detail::RouteSteps erased;
    erased.append(std::forward<Steps>(steps)...);
    return add(method, pattern, std::move(erased));
  }

  template <class... Steps>
  Router& get(std::string_view pattern, Steps&&... steps) {
    return handle("GET", pattern, std::forward<Steps>(steps)...);
  }

  template <class... Steps>
  Router& post(std::string_view pattern, Steps&&... steps) {
    return handle("POST", pattern, std::forward<Steps>(steps)...);
  }

  template <class... Steps>
  Router& put(std::string_view pattern, Steps&&... steps) {
    return handle("PUT", pattern, std::forward<Steps>(steps)...);
  }

  template <class... Steps>
  Router& patch(std::string_view pattern, Steps&&... steps) {
    return handle("PATCH", pattern, std::forward<Steps>(steps)...);
  }

  template <class... Steps>
  Router& del(std::string_view pattern, Steps&&... steps) {
    return handle("DELETE", pattern, std::forward<Steps>(steps)...);
  }

  /// For every method that has no route of its own at this pattern.
  template <class... Steps>
  Router& any(std::string_view pattern, Steps&&... steps) {
    return handle("*", pattern, std::forward<Steps>(steps)...);
  }

  /// Runs `middleware` around every request, 404s, 405s and OPTIONS included. The first to be added is outermost.
  template <class F>
  Router& use(F&& middleware) {
    return add(detail::erase_middleware(std::forward<F>(middleware)));
  }

  /// Adds the routes of `router` under `prefix`. Its middleware runs inside this one's, for every request under the
  /// prefix, whichever route answers. That includes paths which only a file system or another server would take to be
  /// under it, such as "/a//b" and "/a%2Fb" for the prefix "/a/b".
  ///
  /// Panics if another router is mounted at that prefix and either has middleware: it would run for the routes of both,
  /// where `group` may have been meant. A router that has no routes, and so only guards the prefix, is exempt.
  ///
  /// `options` are for the routes of `router` alone.
  Router& mount(std::string_view prefix, Router router, const RouteOptions& options = {});

  /// The same, but the middleware of `router` runs only for its own routes, and for a browser's preflights to them.
  /// Groups may share a prefix, which may be empty.
  Router& group(std::string_view prefix, Router router, const RouteOptions& options = {});

  /// In the order in which they were added, with those of groups and mounts.
  [[nodiscard]] std::vector<RouteInfo> routes() const;

  [[nodiscard]] Response operator()(Request& request) const;

 private:
  Router& add(std::string_view method, std::string_view pattern, detail::RouteSteps steps);
  Router& add(detail::ErasedMiddleware middleware);

  std::unique_ptr<detail::RouterState> state_;
};

}  // namespace dunlin::http
