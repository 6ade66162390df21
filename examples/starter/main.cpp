#include "routes.hpp"

using namespace dunlin;

int main(int argc, char** argv) {
  const auto config = load_config<Config>(argc, argv, {.name = "starter"});  // from --listen, STARTER_KEY and so on
  return run([&](const Context& ctx) -> Result<> {                           // ctx ends on SIGINT or SIGTERM
    const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "starter"));  // if OTEL_* ask for it
    http::Router app = make_routes(config);
    app.get("/readyz", http::readiness(ctx));

    net::Listener listener = DUNLIN_TRY(net::listen(ctx, config.listen));
    write_log("listening on http://{}", listener.address());
    // After a signal, /readyz fails while the server goes on for drain_delay, so that a load balancer can notice.
    return http::serve(ctx, std::move(listener), app, {.drain_delay = 2s});  // then it drains, and returns
  });
}
