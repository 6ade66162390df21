// starter [ADDRESS]
#include <dunlin/http.hpp>

#include "routes.hpp"

using namespace dunlin;

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {  // ctx ends on SIGINT or SIGTERM
    const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "starter"));  // if OTEL_* ask for it
    http::Router app = make_routes();
    app.get("/readyz", http::readiness(ctx));

    net::Listener listener = DUNLIN_TRY(net::listen(ctx, argc > 1 ? argv[1] : "127.0.0.1:8080"));
    write_log("listening on http://{}", listener.address());
    // After a signal, /readyz fails while the server goes on for drain_delay, so that a load balancer can notice.
    return http::serve(ctx, std::move(listener), app, {.drain_delay = 2s});  // then it drains, and returns
  });
}
