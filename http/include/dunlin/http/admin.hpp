// Handlers for those who run a service.
#pragma once

#include <dunlin/core/metrics.hpp>
#include <dunlin/http/router.hpp>

#include <functional>
#include <string>
#include <vector>

namespace dunlin::http {

/// A button on the live page.
struct DebugAction {
  std::string label;
  /// Runs in the goroutine of the page's request, with its Context. The page shows the error.
  std::function<Result<>(const Context&)> run;
};

struct DebugOptions {
  std::vector<DebugAction> actions = {};

  /// Names by which the page may be reached, such as "ops.example.com". IP addresses and localhost need no listing.
  /// Any other Host gets a 403, because another site can point its name at a private address.
  std::vector<std::string> hosts = {};
};

/// A page that shows the scheduler live, and the dump at /goroutines. Mount it under any prefix. It tells much about a
/// program: serve it on a private address, or behind middleware that authenticates. Panics if an action has no
/// function.
[[nodiscard]] Router debug(DebugOptions options = {});

struct AdminOptions {
  metrics::Registry registry = metrics::registry();
  DebugOptions debug = {};
};

/// Answers GET /metrics, and has `debug()` under /debug.
[[nodiscard]] Router admin(AdminOptions options = {});

/// Answers 200 until `ctx` ends, and then 503. Give it the Context that `serve` has.
[[nodiscard]] HandlerFunction readiness(Context ctx);

/// For `ServeOptions::admin`: it serves `admin(options)`, and `readiness` at /readyz. An empty address means none.
struct AdminPort {
  AdminPort(std::string where, AdminOptions options = {})
      : address(std::move(where)), routes([options = std::move(options)](const Context& ctx) {
          Router all = admin(options);
          all.get("/readyz", readiness(ctx));
          return all;
        }) {}
  AdminPort(const char* where) : AdminPort(std::string(where != nullptr ? where : "")) {}

  std::string address;
  /// A function, so that a program without the port does not link the page.
  std::function<Router(const Context&)> routes;
};

}  // namespace dunlin::http
