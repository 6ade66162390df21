// dunlin-simulation requests|idle: simulates a client, a gateway and a service. It prints the seeds, the seconds that
// they took, and their fingerprint. DUNLIN_SEEDS says how many.
#include <dunlin/http.hpp>
#include <dunlin/simulation.hpp>

using namespace dunlin;

namespace {

/// Four callers make five requests each, which cross both servers.
Result<> call_through_gateway(const Context& ctx, Duration idle_time) {
  sim::host("service", [](const Context& own) {
    return http::serve(own, ":80", [](http::Request&) { return http::text("Hello, World!"); });
  });
  sim::host("gateway",
            [](const Context& own) { return http::serve(own, ":80", http::reverse_proxy("http://service")); });
  const http::Client client;
  ErrGroup callers(ctx);
  for (int caller = 0; caller < 4; ++caller) {
    callers.go([&]() -> Result<> {
      for (int call = 0; call < 5; ++call) {
        const http::Reply reply = DUNLIN_TRY(client.get(ctx, "http://gateway/"));
        if (reply.status != 200) return fail(std::errc::protocol_error, reply.body);
      }
      return {};
    });
  }
  DUNLIN_TRY(callers.wait());
  return sleep(ctx, idle_time);
}

}  // namespace

int main(int argc, char** argv) {
  const Duration idle_time = argc > 1 && std::string_view(argv[1]) == "idle" ? 1h : 0h;
  const auto start = std::chrono::steady_clock::now();
  const auto report = simulate({}, [&](const Context& ctx) { return call_through_gateway(ctx, idle_time); });
  if (!report) {
    fmt::print(stderr, "{}\n", report.error());
    return 1;
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  fmt::print("{} {} {:016x}\n", report->seeds, taken.count(), report->fingerprint);
}
