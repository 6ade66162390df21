// For tests of handlers and of clients. Use them in a goroutine, as inside DUNLIN_TEST.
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

/// Calls `handler` as a server would, with no socket, and gives the whole response. The request's `url` is a target,
/// such as "/notes?limit=1". Errors and panics become statuses; the result is an error only if a stream fails.
template <class F>
[[nodiscard]] Result<Reply> call_handler(const Context& ctx, F&& handler, ClientRequest request,
                                         const ServeOptions& options = {}) {
  return detail::call_handler(
      ctx, [&](Request& each) { return detail::respond_as_handler(handler, each); }, std::move(request), options);
}

/// For `ClientOptions::transport`: `handler` answers every call, whatever its host, as in `call_handler`. It keeps
/// `handler` if that is an rvalue, and borrows it otherwise. Both bodies are gathered whole, so a stream that does not
/// end needs a TestServer.
template <class F>
[[nodiscard]] Transport transport_to(F&& handler) {
  return [held = std::make_shared<std::tuple<F>>(std::forward<F>(handler))](
             const Context& ctx, const Url& url, const std::shared_ptr<ClientRequest>& request) {
    const auto call = [&](Request& each) { return detail::respond_as_handler(std::get<0>(*held), each); };
    return detail::exchange_with(ctx, call, url, *request);
  };
}

/// Serves a handler on a free port of 127.0.0.1. The destructor drains, and waits.
class TestServer {
 public:
  /// It keeps `handler` if that is an rvalue, and borrows it otherwise. Panics if it cannot listen.
  template <class F>
  TestServer(const Context& ctx, F&& handler, const ServeOptions& options = {})
      : ctx_(ctx.with_cancel()), secure_(options.tls.has_value()) {
    running_.go([this, listener = listen(), options, held = std::tuple<F>(std::forward<F>(handler))]() mutable {
      result_ = http::serve(ctx_, std::move(listener), std::get<0>(held), options);
    });
  }
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer();

  [[nodiscard]] const net::Address& address() const noexcept { return address_; }
  /// "http://127.0.0.1:port", or https, and then `target`.
  [[nodiscard]] std::string url(std::string_view target = "") const;

  /// Drains, and gives what `serve` returned. Without this call, an error is logged.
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
