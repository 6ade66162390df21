#include "routes.hpp"

#include <dunlin/http/json.hpp>

namespace demo {

using namespace dunlin;

namespace {

constexpr std::chrono::milliseconds longest_wait = 1h;

http::Response json_greeting(http::Request& /*req*/) {
  return http::json({{"message", "Hello, World!"}});
}

Result<http::Response> echo(http::Request& req) {
  const std::string_view body = DUNLIN_TRY(req.body());
  // Never the request's own type: a form on another site could then have a browser run its HTML here.
  return http::Response{
      .headers = {{"Content-Type", "application/octet-stream"}, {"X-Content-Type-Options", "nosniff"}},
      .body = std::string(body),
  };
}

http::Response show_query(http::Request& req) {
  boost::json::object values;
  for (const auto& [name, value] : req.query()) {
    values.emplace(name, boost::json::array()).first->value().as_array().emplace_back(value);
  }
  return http::json(values);
}

Result<http::Response> sleep_for_a_while(http::Request& req) {
  const auto duration = DUNLIN_TRY(milliseconds_in(req, "ms"));
  Context ctx = req.context();
  if (req.query("timeout_ms")) ctx = ctx.with_timeout(DUNLIN_TRY(milliseconds_in(req, "timeout_ms")));
  DUNLIN_TRY(sleep(ctx, duration));  // timeout_ms gives a 504, and the caller's X-Timeout-Ms a 499
  return http::text(fmt::format("slept {} ms\n", duration.count()));
}

}  // namespace

Result<std::chrono::milliseconds> milliseconds_in(const http::Request& req, std::string_view name) {
  const auto count = DUNLIN_TRY(http::parse_number(name, req.query(name).value_or(""), 0, longest_wait.count()));
  return std::chrono::milliseconds(count);
}

void add_routes(http::Router& app) {
  app.get("/plaintext", [](http::Request&) { return http::text("Hello, World!"); });
  app.get("/json", json_greeting);
  app.get("/hello/{name}", [](http::Request& req) { return http::text(fmt::format("Hello, {}!", req.param("name"))); });
  app.any("/echo", echo);
  app.get("/query", show_query);
  app.get("/sleep", sleep_for_a_while);
}

void add_probes(http::Router& app, const Context& ctx) {
  app.get("/healthz", [](http::Request&) { return http::text("ok\n"); });
  app.get("/readyz", http::readiness(ctx));
}

}  // namespace demo
