/// @file
/// Testing HTTP handlers and clients. Use these in a goroutine, such as the body of a `DUNLIN_TEST`.
#pragma once

#include <dunlin/http.hpp>

#include <memory>

namespace dunlin::http::detail {
Result<http::Reply> call_handler(const Context& ctx, HandlerRef handler, http::ClientRequest request,
                                 const http::ServeOptions& options);
Result<http::StreamingReply> exchange_with(const Context& ctx, HandlerRef handler, const http::Url& url,
                                           http::ClientRequest& request);
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// Calls `handler` as a server would, but with no socket, and waits for the whole response.
///
/// ```cpp
/// const http::Reply reply = DUNLIN_TRY(http::call_handler(ctx, app, {.url = "/notes?limit=1"}));
/// ```
///
/// The request's `url` is a path with an optional query. The handler's errors and panics become statuses, as in a
/// server. The result is an error only if the request cannot be formatted, or if a stream fails.
template <class F>
[[nodiscard]] Result<Reply> call_handler(const Context& ctx, F&& handler, ClientRequest request,
                                         const ServeOptions& options = {}) {
  return detail::call_handler(
      ctx, [&](Request& each) { return detail::respond_as_handler(handler, each); }, std::move(request), options);
}

/// Returns a Transport for `ClientOptions::transport` in which `handler` answers every request, whatever its host, as
/// in `call_handler`.
///
/// The transport owns `handler` if you pass an rvalue, and refers to it otherwise. Both bodies are gathered whole, so
/// use a TestServer for a stream that never ends.
template <class F>
[[nodiscard]] Transport transport_to(F&& handler) {
  return [held = std::make_shared<std::tuple<F>>(std::forward<F>(handler))](
             const Context& ctx, const Url& url, const std::shared_ptr<ClientRequest>& request) {
    const auto call = [&](Request& each) { return detail::respond_as_handler(std::get<0>(*held), each); };
    return detail::exchange_with(ctx, call, url, *request);
  };
}

/// Serves a handler on a free port of 127.0.0.1, for as long as the TestServer exists.
class TestServer {
 public:
  /// Starts the server, and returns without waiting. The server owns `handler` if you pass an rvalue, and refers to it
  /// otherwise. Cancelling `ctx` shuts the server down. Panics if it cannot listen.
  template <class F>
  TestServer(const Context& ctx, F&& handler, const ServeOptions& options = {})
      : ctx_(ctx.with_cancel()), secure_(options.tls.has_value()) {
    running_.go([this, listener = listen(), options, held = std::tuple<F>(std::forward<F>(handler))]() mutable {
      result_ = http::serve(ctx_, std::move(listener), std::get<0>(held), options);
    });
  }
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;

  /// Shuts the server down and waits, as `stop` does. Logs an error that `stop` has not already returned.
  ~TestServer();

  /// Returns the address that the server listens on.
  [[nodiscard]] const net::Address& address() const noexcept { return address_; }

  /// Returns the server's URL followed by `target`, such as `http://127.0.0.1:41234/notes`. With TLS, the scheme is
  /// https.
  [[nodiscard]] std::string url(std::string_view target = "") const;

  /// Shuts the server down, waits for its handlers, and returns what `serve` returned.
  [[nodiscard]] Result<> stop();

 private:
  net::Listener listen();

  CancelContext ctx_;
  bool secure_;
  net::Address address_;
  Result<> result_;
  WaitGroup running_;
};

}  // namespace dunlin::http
