#pragma once

#include <dunlin/detail/respond.hpp>
#include <dunlin/http/serve.hpp>

#include <atomic>

#include "message/head_rules.hpp"
#include "net/internal/acceptor.hpp"
#include "server/exchange/metrics.hpp"

namespace dunlin::http::detail {

/// What the connections of one call of `http::serve` share.
struct Server {
  Server(const Context& ctx, HandlerRef request_handler, http::ServeOptions serve_options,
         std::source_location serve_site)
      : handler(request_handler),
        options(std::move(serve_options)),
        site(serve_site),
        metrics(options.metrics ? &ServerMetrics::get() : nullptr),
        acceptor(ctx, {options.max_connections, options.drain_delay, options.drain_timeout}) {}

  [[nodiscard]] Connect connect() const noexcept { return options.connect ? Connect::served : Connect::refused; }

  const HandlerRef handler;
  const http::ServeOptions options;
  const std::source_location site;
  const ServerMetrics* const metrics;
  std::atomic<bool> cut_off{false};  // a request was in flight when the drain ran out
  Acceptor acceptor;
};

}  // namespace dunlin::http::detail
