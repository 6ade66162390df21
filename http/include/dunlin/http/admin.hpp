/// @file
/// Handlers for the people who run a service: metrics, readiness and a live debugging page.
#pragma once

#include <dunlin/core/metrics.hpp>
#include <dunlin/http/router.hpp>

#include <functional>
#include <string>
#include <vector>

namespace dunlin::http {

/// A button on the page that `http::debug` serves.
struct DebugAction {
  /// The text on the button.
  std::string label;
  /// Called when the button is pressed, in the goroutine of the page's request and with that request's context. The
  /// page shows any error.
  std::function<Result<>(const Context&)> run;
};

/// Options for `http::debug`.
struct DebugOptions {
  /// The buttons to show on the page.
  std::vector<DebugAction> actions = {};

  /// The host names by which the page may be reached, such as `ops.example.com`. IP addresses and `localhost` are
  /// always allowed. Any other Host gets a 403, because another site could point its own name at your private address.
  std::vector<std::string> hosts = {};
};

/// Returns a router with a page that shows the scheduler live, and with the goroutine dump at `/goroutines`. Mount it
/// under any prefix.
///
/// The page reveals a lot about your program. Serve it on a private address, or behind middleware that authenticates.
/// Panics if an action has no function.
[[nodiscard]] Router debug(DebugOptions options = {});

/// Options for `http::admin`.
struct AdminOptions {
  /// The metrics to serve at `/metrics`.
  metrics::Registry registry = metrics::registry();
  /// The options of the page under `/debug`.
  DebugOptions debug = {};
};

/// Returns a router that answers `GET /metrics` for Prometheus, and has `http::debug` under `/debug`.
[[nodiscard]] Router admin(AdminOptions options = {});

/// Returns a handler that answers 200 until `ctx` is cancelled, and 503 after that. Give it the context that you give
/// to `serve`, so that a load balancer learns of a shutdown.
[[nodiscard]] HandlerFunction readiness(Context ctx);

/// A second, private address for a server: see `ServeOptions::admin`. It serves the routes of `http::admin`, and
/// `http::readiness` at `/readyz`.
struct AdminPort {
  /// Describes an admin port at `where`, such as `127.0.0.1:9090`. An empty address means no admin port.
  AdminPort(std::string where, AdminOptions options = {})
      : address(std::move(where)), routes([options = std::move(options)](const Context& ctx) {
          Router all = admin(options);
          all.get("/readyz", readiness(ctx));
          return all;
        }) {}

  /// Describes an admin port with the default options. A null or empty address means no admin port.
  AdminPort(const char* where) : AdminPort(std::string(where != nullptr ? where : "")) {}

  /// The address to listen on, or empty for no admin port.
  std::string address;
  /// Makes the port's router from the server's context. This is a function so that a program without an admin port does
  /// not link the debugging page.
  std::function<Router(const Context&)> routes;
};

}  // namespace dunlin::http
