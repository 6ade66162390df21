// The code of docs/operations.md, docs/logging.md, docs/tracing.md, docs/overload.md and docs/security.md.

#include <dunlin/http.hpp>

namespace operations_page {

using namespace dunlin;

Result<> serve_with_an_admin_port(const Context& ctx, http::Router& app) {
  // [admin]
  return http::serve(ctx, "127.0.0.1:8080", app, {.admin = "127.0.0.1:9090"});
  // [/admin]
}

Result<> service(const Context& ctx) {
  http::Router app;
  // [service]
  app.get("/readyz", http::readiness(ctx));  // not needed if the load balancer can reach the admin port
  return http::serve(ctx, "127.0.0.1:8080", app, {.drain_delay = 5s});
  // [/service]
}

void set_priorities(http::Router& app, const http::HandlerFunction& pay, const http::HandlerFunction& report) {
  // [priority]
  app.post("/pay", http::RouteOptions{.priority = Priority::high}, pay);
  app.get("/report", http::RouteOptions{.priority = Priority::low}, report);  // the first to be refused
  // [/priority]
}

// [processes]
int main() {
  return run({.processes = 8}, service);  // forks eight workers, each of which runs service(ctx)
}
// [/processes]

void count_an_order() {
  // [metrics]
  const metrics::Counter orders = metrics::registry().counter("orders_total", "Orders taken.", {.labels = {"plan"}});
  orders.add(1, {"pro"});
  // [/metrics]
}

void log_with_fields(const Context& ctx, int order, const Error& why, int count) {
  // [fields]
  write_log("stored {} clicks", count);
  DUNLIN_LOG(ctx, error, "not paid", {"order", order}, {"why", why});  // error: not paid order=7 why="..."
  // [/fields]
}

Result<> serve_with_traces(const Context& ctx, http::Router& app) {
  // [telemetry]
  const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(ctx, "orders"));
  return http::serve(ctx, "127.0.0.1:8080", app);
  // [/telemetry]
}

Result<> look_up_prices(const Context& ctx);

// [span]
Result<> price_basket(const Context& ctx, int items) {
  const trace::Span span(ctx, "price the basket", {{"items", items}});
  return look_up_prices(span);  // a span is a Context, so the spans of this call are its children
}
// [/span]

http::Client client_for_one_host() {
  // [allowed-hosts]
  const auto dial = [](const Context& ctx, std::string_view address) -> Result<net::Conn> {
    if (address != "images.example.com:443") return fail(std::errc::permission_denied, "that host is not allowed");
    return net::dial(ctx, address);
  };
  const http::Client client({.dial = dial});
  // [/allowed-hosts]
  return client;
}

}  // namespace operations_page
