#pragma once

#include <dunlin/detail/acceptor.hpp>
#include <dunlin/detail/respond.hpp>
#include <dunlin/http/serve.hpp>

#include <atomic>

namespace dunlin::detail {

/// What the connections of one call of `http::serve` share.
struct Server {
  Server(const Context& ctx, HandlerRef request_handler, const http::ServeOptions& serve_options)
      : handler(request_handler), options(serve_options), acceptor(ctx) {}

  const HandlerRef handler;
  const http::ServeOptions options;
  std::atomic<bool> cut_off{false};  // a request was in flight when the drain ran out
  Acceptor acceptor;
};

}  // namespace dunlin::detail
