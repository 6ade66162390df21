// A shop that charges a card twice when the bank's reply is lost, and the simulation that finds it.
//
//   example-double-charge           fails, and prints the seed and what happened
//   example-double-charge --fixed   passes
#include <dunlin/http.hpp>
#include <dunlin/simulation.hpp>

#include <cstdio>
#include <set>

using namespace dunlin;

namespace {

/// It stands for the bank's disk, and so outlives a crash.
struct Account {
  Mutex mutex;
  int charges = 0;
  std::set<std::string> keys;  // of the charges that have been made
};

Result<> bank(const Context& ctx, Account& account) {
  http::Router app;
  app.post("/charges", [&](http::Request& req) {
    const std::optional<std::string_view> key = req.headers().get("Idempotency-Key");
    const std::scoped_lock lock(account.mutex);
    if (!key || account.keys.emplace(*key).second) ++account.charges;
    return http::text("charged");
  });
  return http::serve(ctx, ":80", app);
}

Result<> shop(const Context& ctx, bool is_fixed) {
  const http::Client client;
  http::Router app;
  app.post("/orders/{id}", [&](http::Request& req) -> Result<http::Response> {
    http::Headers headers;
    if (is_fixed) headers.set("Idempotency-Key", req.param("id"));
    // The bug: a call that has failed may have charged the card all the same.
    for (int tries = 0; tries < 3; ++tries) {
      const Context patience = req.context().with_timeout(1s);
      if (client.fetch(patience, {.method = "POST", .url = "http://bank/charges", .headers = headers}))
        return http::text("thank you");
    }
    return http::fail(503, "the bank does not answer");
  });
  return http::serve(ctx, ":80", app);
}

// [body]
Result<> order_once(const Context& ctx, bool is_fixed) {
  const auto account = std::make_shared<Account>();
  sim::host("bank", [account](const Context& own) { return bank(own, *account); });
  sim::host("shop", [is_fixed](const Context& own) { return shop(own, is_fixed); });

  WaitGroup trouble;
  trouble.go([] {
    sleep(sim::random(20ms));
    sim::partition("shop", "bank");
    sleep(sim::random(2s));
    sim::heal();
  });
  DUNLIN_TRY(http::Client().post(ctx, "http://shop/orders/7", "text/plain", ""));
  trouble.wait();
  sim::settle();
  if (account->charges > 1) return fail(std::errc::protocol_error, "the card was charged twice");
  return {};
}
// [/body]

}  // namespace

int main(int argc, char** argv) {
  const bool is_fixed = argc > 1 && std::string_view(argv[1]) == "--fixed";
  // [simulate]
  const Result<SimulationReport> report =
      simulate({.seeds = 1000}, [&](const Context& ctx) { return order_once(ctx, is_fixed); });
  // [/simulate]
  if (!report) {
    fmt::print(stderr, "{}\n", report.error());
    return 1;
  }
  fmt::print("{} seeds passed, with {} events; fingerprint {:016x}\n", report->seeds, report->events,
             report->fingerprint);
}
