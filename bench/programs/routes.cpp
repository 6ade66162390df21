// The demo's routes among 200 more, and two that compute. It takes the demo's flags.

#include "demo/routes.hpp"

#include "demo/flags.hpp"

using namespace dunlin;

namespace {

constexpr int resources = 200;
constexpr unsigned pieces_of_a_fan_out = 64;

/// A fixed amount of work, about a millisecond's.
std::uint64_t compute(std::uint64_t state) {
  constexpr int steps = 500'000;
  for (int i = 0; i < steps; ++i) state = (state ^ (state >> 29)) * 0x9e3779b97f4a7c15 + 1;
  return state;
}

http::Response in_hex(std::uint64_t number) {
  return http::text(fmt::format("{:016x}", number));
}

/// All of the work starts on the handler's P.
http::Response fan_out(http::Request& req) {
  std::atomic<std::uint64_t> sum = 0;
  WaitGroup group;
  for (unsigned piece = 0; piece < pieces_of_a_fan_out; ++piece) {
    group.go([&sum, seed = req.target().size() + piece] { sum += compute(seed); });
  }
  group.wait();
  return in_hex(sum);
}

}  // namespace

int main(int argc, char** argv) {
  const auto flags = demo::parse_flags(argc, argv);
  if (!flags) return flags.error();
  return run(flags->runtime, [&](const Context& ctx) {
    http::Router app;
    demo::add_routes(app);
    for (int number = 0; number < resources; ++number) {
      app.get(fmt::format("/api/v1/resource{}/{{id}}", number),
              [](http::Request&) { return http::text("Hello, World!"); });
    }
    app.get("/compute", [](http::Request& req) { return in_hex(compute(req.target().size())); })
        .get("/fan-out", fan_out);
    return http::serve(ctx, flags->listen, app, flags->server);
  });
}
