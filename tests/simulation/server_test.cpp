// The HTTP server: draining, GOAWAY, its limit on connections, and shedding.
#include "simulation/ledger.hpp"

namespace test {
namespace {

DUNLIN_SIMULATION(Draining, EveryRequestThatBeganIsAnsweredInFull, .seeds = usual_seeds) {
  Ledger ledger({.drain_delay = one_of<Duration>({0s, 5ms})});
  const http::Client client({.version = any_version()});
  sim::set_latency(50us, one_of<Duration>({1ms, 20ms}));
  together(5, [&](std::size_t number) {
    if (number == 0) return sleep(some_time(300ms)), sim::stop("api");
    Result<> outcome;
    while (outcome) outcome = ledger.call(ctx, client, Ledger::any_call());
    sleep(1s);
    EXPECT_FALSE(ledger.has_run(outcome.error())) << outcome.error();
  });
}

DUNLIN_SIMULATION(Draining, AfterGoawayEvenAPostMovesToTheNextServer, .seeds = usual_seeds) {
  Ledger ledger;
  const http::Client client(
      {.version = http::Version::http2, .middleware = {http::retry({.attempts = 5, .burst = 99})}});
  EXPECT_OK(ledger.call(ctx, client, {}));
  together(5, [&](std::size_t number) {
    if (number == 0) return sleep(some_time(50ms)), sim::stop("api"), sim::restart("api");
    for (int i = 0; i < 4; ++i) EXPECT_OK(ledger.call(ctx, client, {.sent = 100, .work = some_time(10ms)}));
  });
}

DUNLIN_SIMULATION(Draining, EndsInTimeWhateverTheClientsDo, .seeds = usual_seeds) {
  Result<> served;
  sim::host("api", [&](const Context& own) {
    const auto answer = [](http::Request& req) -> Result<http::Response> {
      DUNLIN_TRY(req.body());
      DUNLIN_TRY(sleep(req.context(), some_time(20s)));
      return http::text(std::string(one_of<std::size_t>({1, 100'000}), 'x'));
    };
    served = http::serve(own, ":80", answer, {.drain_timeout = 2s});
  });
  const http::Client client({.version = any_version()});
  together(4, [&](std::size_t number) {
    if (number != 0) return void(client.post(ctx.with_timeout(1min), "http://api/", "a/b", pattern(0, 30'000)));
    sleep(some_time(1s));
    if (sim::random(2) == 0) sim::partition("test", "api");
    const TimePoint start = now();
    sim::stop("api");
    EXPECT_LT(now() - start, 4s);
    EXPECT_TRUE(served || served.error() == Errc::deadline_exceeded) << served.error();
  });
}

DUNLIN_SIMULATION(ConnectionLimit, MakesRoomWithoutCuttingARequest, .seeds = usual_seeds) {
  Ledger ledger({.max_connections = 2});
  together(5, [&](std::size_t) {
    const http::Client client({.version = any_version()});
    for (int i = 0; i < 3; ++i) {
      const Result<> outcome = ledger.call(ctx, client, Ledger::any_call());
      EXPECT_TRUE(outcome || !ledger.has_run(outcome.error())) << outcome.error();
      sleep(some_time(1s));
    }
  });
}

void overload_a_pool(const Context& ctx) {
  int jobs = 0;
  sim::host("api", [&](const Context& own) {
    WorkerPool pool({.workers = 1, .queue = 1});
    const auto work = [&](http::Request& req) -> Result<http::Response> {
      DUNLIN_TRY(pool.call(req.context(), [&] { ++jobs, sleep(50ms); }));
      return http::text("");
    };
    http::Router app;
    app.get("/", work);
    app.get("/vital", http::RouteOptions{.priority = Priority::critical}, work);
    return http::serve(own, ":80", app);
  });
  const http::Client client({.version = any_version()});
  std::map<int, int> statuses;
  together(100, [&](std::size_t number) {  // in two seconds, of which the pool can serve 40
    sleep(sim::random(2s));
    const int status = must(client.get(ctx.with_timeout(3s), number < 3 ? "http://api/vital" : "http://api/")).status;
    EXPECT_TRUE(status == 200 || (status == 503 && number >= 3)) << status;
    ++statuses[status];
  });
  EXPECT_EQ(statuses[200], jobs);
  EXPECT_GE(jobs, 35);
  EXPECT_GT(statuses[503], 0);
  sleep(1s);
  together(6, [&](std::size_t) { EXPECT_EQ(must(client.get(ctx, "http://api/")).status, 200); });
}

DUNLIN_SIMULATION(Shedding, AnOverloadedPoolRefusesQuicklyKeepsWorkingAndRecovers, .seeds = usual_seeds) {
  overload_a_pool(ctx);
}

DUNLIN_SIMULATION(Shedding, ASlowPoolNoticesAnOverloadThatLooksLikeChanceAtFirst, .seeds = 1, .first_seed = 172) {
  overload_a_pool(ctx);
}

}  // namespace
}  // namespace test
