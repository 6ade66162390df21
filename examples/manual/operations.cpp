// The code of docs/operations.md, docs/overload.md and docs/security.md.

#include <dunlin/http.hpp>

#include <syslog.h>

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

void log_to_syslog() {
  // [log]
  set_log_sink([](const LogEntry& entry) { syslog(LOG_INFO, "%s", std::string(entry.text).c_str()); });
  // [/log]
}

void log_with_fields(const Context& ctx, int order, const Error& error, int count) {
  // [fields]
  write_log("stored {} clicks", count);
  write_log(ctx, LogLevel::error, "not paid", {{"order", order}, {"why", error}});  // error: not paid order=7 why="..."
  // [/fields]
}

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
