#include <unistd.h>

#include <stdexcept>

#include "routes.hpp"

namespace demo {

using namespace dunlin;

namespace {

void usleep_for(std::chrono::microseconds duration) {
  usleep(static_cast<useconds_t>(duration.count()));
}

Result<http::Response> block(http::Request& req) {
  const auto duration = DUNLIN_TRY(milliseconds_in(req, "ms"));
  blocking([&] { usleep_for(duration); });
  return http::text(fmt::format("blocked an extra thread for {} ms\n", duration.count()));
}

Result<http::Response> stall(http::Request& req) {
  const auto duration = DUNLIN_TRY(milliseconds_in(req, "ms"));
  usleep_for(duration);
  return http::text(fmt::format("stalled its own thread for {} ms\n", duration.count()));
}

Result<http::Response> run_job(WorkerPool& pool, http::Request& req) {
  const auto duration = req.query("ms") ? DUNLIN_TRY(milliseconds_in(req, "ms")) : 0ms;
  // A full pool becomes a 503, and a panic a 500.
  DUNLIN_TRY(pool.try_call(req.context(), [&](const Context& ctx) {
    if (req.query("panic") == "1") throw std::runtime_error("a job's panic, as requested");
    return sleep(ctx, duration);
  }));
  return http::text("done\n");
}

/// An action that runs `fn` in `count` goroutines, and waits for them.
http::DebugAction crowd(std::string label, std::size_t count, void (*fn)(const Context&)) {
  const auto run = [count, fn](const Context& ctx) -> Result<> {
    WaitGroup group;
    for (std::size_t i = 0; i < count; ++i) group.go([&] { fn(ctx); });
    group.wait();
    return ctx.check();
  };
  return {.label = std::move(label), .run = run};
}

}  // namespace

std::vector<http::DebugAction> lab_actions() {
  static constexpr auto length = 5s;
  return {
      crowd("Spin on every P", 2 * stats().procs, [](const Context&) { spin_for(length, [] {}); }),
      crowd("8 blocking calls", 8, [](const Context&) { blocking([] { usleep_for(length); }); }),
      crowd("8 undeclared stalls", 8, [](const Context&) { usleep_for(length); }),
      crowd("Park 1,000 goroutines", 1000, [](const Context& ctx) { std::ignore = sleep(ctx, length); }),
  };
}

void add_lab_routes(http::Router& app) {
  app.get("/panic", [](http::Request&) -> http::Response { throw std::runtime_error("a panic, as requested"); });
  app.get("/spin", [](http::Request& req) { return spin(req, [] {}); });
  app.get("/spin/later", [](http::Request& req) -> Result<http::Response> {
    DUNLIN_TRY(sleep(req.context(), DUNLIN_TRY(milliseconds_in(req, "after_ms"))));
    return spin(req, [] {});
  });
  app.get("/block", block);
  app.get("/stall", stall);
  const auto pool = std::make_shared<WorkerPool>(WorkerPoolOptions{.workers = 8, .queue = 64});
  app.post("/jobs", [pool](http::Request& req) { return run_job(*pool, req); });
}

}  // namespace demo
