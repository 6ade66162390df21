#include <dunlin/http/admin.hpp>

#include "core/internal/service.hpp"
#include "server/exchange/metrics.hpp"

namespace dunlin::http {

Router admin(AdminOptions options) {
  detail::ServerMetrics::get();  // so that they are there before the first request
  Router routes;
  routes.get("/metrics", RouteOptions{.priority = Priority::critical},
             [registry = options.registry](Request& /*request*/) {
               return Response{.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                               .body = registry.summed_text()};
             });
  routes.group("/debug", debug(std::move(options.debug)));
  return routes;
}

HandlerFunction readiness(Context ctx) {
  // After a restart this address is the new process's, and that is ready.
  return [ctx = std::move(ctx)](Request& /*request*/) {
    return ctx.done() && !detail::handover().done() ? text("draining\n", 503) : text("ready\n");
  };
}

}  // namespace dunlin::http
