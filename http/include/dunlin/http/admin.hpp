// Handlers for those who run a service.
#pragma once

#include <dunlin/core/metrics.hpp>
#include <dunlin/http/router.hpp>

namespace dunlin::http {

/// Answers GET /metrics and GET /debug/goroutines. They tell much about a program: serve them on a private address.
[[nodiscard]] Router admin(const metrics::Registry& registry = metrics::registry());

/// Answers 200 until `ctx` ends, and then 503. Give it the Context that `serve` has.
[[nodiscard]] HandlerFunction readiness(Context ctx);

}  // namespace dunlin::http
