#pragma once

#include <dunlin/detail/respond.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

namespace dunlin::detail {
struct Dispatch;
struct RouterState;
}  // namespace dunlin::detail

namespace dunlin::http {

/// The rest of the chain, for a middleware. By the time it returns, an error or a panic has become a status.
class Next {
 public:
  [[nodiscard]] Response operator()(Request& request) const;

 private:
  friend class Router;

  Next(const detail::Dispatch& dispatch, std::size_t position) noexcept : dispatch_(&dispatch), position_(position) {}

  const detail::Dispatch* dispatch_;
  std::size_t position_;
};

/// Takes `(Request&)`, and returns `Response` or `Result<Response>`. Many goroutines call it at once.
template <class F>
concept Handler = detail::ReturnsResponse<std::decay_t<F>, Request&>;

/// Takes `(Request&, Next)`, and returns the same.
template <class F>
concept Middleware = detail::ReturnsResponse<std::decay_t<F>, Request&, Next>;

/// The types of the library's own handlers and middleware.
using HandlerFunction = std::function<Result<Response>(Request&)>;
using MiddlewareFunction = std::function<Response(Request&, Next)>;

/// Chooses a handler by method and path. It is itself a Handler. Set it up first, and then serve it.
///
/// In a pattern, `{name}` is one segment that is not empty, and a final `{name...}` is all that follows the slash.
/// The most specific route wins, whatever the order they were added in: from the left, a literal beats `{name}`, which
/// beats `{name...}`. A GET route also answers HEAD. A path that matches only under other methods gets a 405, or for
/// OPTIONS a 204, with `Allow`. Adding a malformed pattern, or the same route twice, panics.
class Router {
 public:
  Router();
  Router(Router&& other) noexcept;
  Router& operator=(Router&& other) noexcept;
  ~Router();

  template <class F>
  Router& handle(std::string_view method, std::string_view pattern, F&& handler) {
    return add(method, pattern, [fn = std::forward<F>(handler)](Request& request) mutable {
      return detail::respond_as_handler(fn, request);
    });
  }

  template <class F>
  Router& get(std::string_view pattern, F&& handler) {
    return handle("GET", pattern, std::forward<F>(handler));
  }
  template <class F>
  Router& post(std::string_view pattern, F&& handler) {
    return handle("POST", pattern, std::forward<F>(handler));
  }
  template <class F>
  Router& put(std::string_view pattern, F&& handler) {
    return handle("PUT", pattern, std::forward<F>(handler));
  }
  template <class F>
  Router& patch(std::string_view pattern, F&& handler) {
    return handle("PATCH", pattern, std::forward<F>(handler));
  }
  template <class F>
  Router& del(std::string_view pattern, F&& handler) {
    return handle("DELETE", pattern, std::forward<F>(handler));
  }
  /// For every method that has no route of its own at this pattern.
  template <class F>
  Router& any(std::string_view pattern, F&& handler) {
    return handle("*", pattern, std::forward<F>(handler));
  }

  /// Runs `middleware` around every request, 404s, 405s and OPTIONS included. The first to be added is outermost.
  template <class F>
  Router& use(F&& middleware) {
    return add([fn = std::forward<F>(middleware)](Request& request, Next next) mutable {
      return detail::respond_as_middleware(fn, request, next);
    });
  }

  /// Adds the routes of `router` under `prefix`. Its middleware runs inside this one's, for requests under the prefix.
  Router& mount(std::string_view prefix, Router router);

  [[nodiscard]] Response operator()(Request& request) const;

 private:
  Router& add(std::string_view method, std::string_view pattern, std::move_only_function<Response(Request&)> handler);
  Router& add(std::move_only_function<Response(Request&, Next)> middleware);

  std::unique_ptr<detail::RouterState> state_;
};

}  // namespace dunlin::http
