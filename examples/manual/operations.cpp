// The code of docs/operations.md.

#include <dunlin/http.hpp>

#include <syslog.h>

namespace operations_page {

using namespace dunlin;

Result<> service(const Context& ctx) {
  http::Router app;
  // [service]
  app.get("/readyz", http::readiness(ctx));

  // Listen here, and not in the goroutine, so that a port which is taken stops the program at once.
  net::Listener admin_listener = DUNLIN_TRY(net::listen(ctx, "127.0.0.1:9090"));
  ErrGroup helpers(ctx.without_cancel());  // so that it goes on through the drain
  helpers.go([&](const Context& until) {   // its own requests stay out of the metrics
    return http::serve(until, std::move(admin_listener), http::admin(), {.metrics = false});
  });
  return http::serve(ctx, "127.0.0.1:8080", app, {.drain_delay = 5s});
  // [/service]
}

// [processes]
int main() {
  return run({.processes = 8}, service);  // forks; each worker runs service(ctx)
}
// [/processes]

void count_an_order() {
  // [metrics]
  const metrics::Counter orders = metrics::registry().counter("orders_total", "Orders taken.", {.labels = {"plan"}});
  orders.add(1, {"pro"});
  // [/metrics]
}

void log_to_syslog() {
  // [log]
  set_log_sink([](const LogEntry& entry) { syslog(LOG_INFO, "%s", std::string(entry.text).c_str()); });
  // [/log]
}

}  // namespace operations_page
