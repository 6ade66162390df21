// What `simulate` promises: replays, and a clear failure for each thing that can go wrong.
#include <dunlin/http/telemetry.hpp>

#include <sys/socket.h>

#include <csignal>
#include <set>
#include <thread>

#include "simulation/chaos.hpp"
#include "support/certificates.hpp"
#include "support/log.hpp"

namespace test {
namespace {

std::string failure_of(auto&& body, const SimulationOptions& options = {}) {
  return message_of(simulate(options, body));
}

void busy_system(const Context& ctx, const Authority& authority, const net::Certificate& certificate) {
  const http::Hub hub;
  sim::host("api", [&, hub](const Context& own) {
    http::Router app;
    app.use(http::request_id());
    app.get("/", [hub](http::Request&) {
      return http::text(fmt::format("{} {}", wall_now().time_since_epoch().count(), random_seed()));
    });
    return http::serve(own, ":443", app, {.tls = authority.server(own, {.certificates = {certificate}})});
  });
  const http::Client client({.tls = authority.client(ctx), .middleware = {http::retry()}});
  with_faults("test", "api", [&] { together(4, [&](std::size_t) { std::ignore = client.get(ctx, "https://api/"); }); });
  sleep(1min);
  EXPECT_EQ(must(client.get(ctx, "https://api/")).status, 200);
  sim::stop("api");
}

std::uint64_t fingerprint_with(const Authority& authority, const net::Certificate& certificate, std::uint64_t first) {
  const auto body = [&](const Context& ctx) { busy_system(ctx, authority, certificate); };
  return must(simulate({.seeds = scaled(150), .first_seed = first}, body)).fingerprint;
}

TEST(Simulate, TlsRetriesAndFaultsRepeatExactly) {
  const Authority authority;
  const net::Certificate certificate = authority.issue("api", "DNS:api");
  const std::uint64_t fingerprint = fingerprint_with(authority, certificate, 1);
  EXPECT_NE(fingerprint_with(authority, certificate, 2), fingerprint);
  EXPECT_EQ(fingerprint_with(authority, certificate, 1), fingerprint);
}

TEST(Simulate, WithEd25519EvenNewCertificatesRepeat) {
  const Authority one(Authority::Keys::ed25519);
  const Authority other(Authority::Keys::ed25519);
  EXPECT_EQ(fingerprint_with(one, one.issue("api", "DNS:api"), 1),
            fingerprint_with(other, other.issue("api", "DNS:api"), 1));
}

DUNLIN_SIMULATION(Simulate, AServicesUsualStartUpWorksAgainAndAgain, .seeds = 3) {
  const CapturedLog log;
  sim::host("api", [](const Context& own) -> Result<> {
    metrics::registry().gauge_function("simulated_answer", "Always the same.", [] { return 42.0; });
    const auto reloads = signals({SIGHUP});
    const http::Telemetry telemetry = DUNLIN_TRY(http::Telemetry::start(own, "api"));
    write_log(own, LogLevel::info, "ready");
    return http::serve(own, ":80", [](http::Request&) { return http::text(""); }, {.admin = ":9090"});
  });
  sim::restart("api");
  EXPECT_THAT(log.next(ctx), HasSubstr("ready"));
  EXPECT_EQ(must(http::Client().get(ctx, "http://api:9090/readyz")).status, 200);
}

TEST(Simulate, GoroutinesAlsoRaceAtCallsThatNeverWaitAndAtBlockingCalls) {
  const auto overfill = []() -> Result<> {
    const Chan<int> queue(2);
    together(2, [&](std::size_t) { std::ignore = queue.size() == 0 && queue.try_send(1); });
    return queue.size() == 1 ? Result<>() : fail(Errc::full, "both saw it empty");
  };
  EXPECT_THAT(failure_of(overfill), HasSubstr("both saw it empty"));
  const auto lose_update = []() -> Result<> {
    int stored = 0;
    together(2, [&](std::size_t) { stored = blocking([&] { return stored; }) + 1; });
    return stored == 2 ? Result<>() : fail(Errc::full, "one is lost");
  };
  EXPECT_THAT(failure_of(lose_update), HasSubstr("one is lost"));
}

TEST(Simulate, ASeedMeansTheSameAloneAsAmongOthers) {
  std::map<std::uint64_t, std::string> seen;
  const auto body = [&] {
    const Chan<int> one(3);
    const Chan<int> other(3);
    together(3, [&](std::size_t number) { (number == 0 ? one : other).send(static_cast<int>(number)); });
    std::string story =
        fmt::format("{} {} {} ", wall_now().time_since_epoch().count(), random_seed(), sim::random(1000));
    const auto tell = [&](std::optional<int> number) { story += std::to_string(*number); };
    for (int i = 0; i < 3; ++i) select(on_recv(one, tell), on_recv(other, tell));
    EXPECT_EQ(seen.try_emplace(sim::seed(), story).first->second, story);
  };
  must(simulate({.seeds = 50}, body));
  for (std::uint64_t seed = 50; seed != 0; --seed) must(simulate({.seeds = 1, .first_seed = seed}, body));
  std::set<std::string> orders;
  for (const auto& [seed, story] : seen) orders.insert(story.substr(story.size() - 3));
  EXPECT_EQ(orders.size(), 6);
}

TEST(Simulate, AFailureHasItsSeedAndItsLastEvents) {
  const auto outcome = simulate({}, [](const Context& ctx) -> Result<> {
    DUNLIN_TRY(sleep(ctx, 90s));
    write_log(ctx, LogLevel::info, "nearly there");
    return sim::seed() == 17 ? fail(std::errc::io_error, "unlucky") : Result<>();
  });
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().find_detail<FailedSeed>()->seed, 17);
  EXPECT_THAT(outcome.error().message(), AllOf(HasSubstr("DUNLIN_SEED=17"), HasSubstr("unlucky"), HasSubstr(" 90.0"),
                                               HasSubstr("info: nearly there")));
}

TEST(Simulate, ADeadlockAndALeakFailWithTheDump) {
  const auto dump = HasSubstr("simulate_test.cpp:");
  const Chan<int> silent;
  EXPECT_THAT(failure_of([&](const Context& ctx) { std::ignore = silent.recv(ctx); }),
              AllOf(HasSubstr("deadlock"), dump));
  EXPECT_THAT(failure_of([] { go([] { sleep(10min); }); }), AllOf(HasSubstr("leaked goroutines"), dump));
  EXPECT_THAT(failure_of([] { sim::host("deaf", [] { sleep(30min); }); }, {.time_limit = 1min}),
              AllOf(HasSubstr("has not returned"), dump));
  EXPECT_THAT(failure_of([](const Context& ctx) { std::ignore = sleep(ctx, 25h); }), HasSubstr("time_limit"));
  const auto spin = [](const Context& ctx) {
    while (!ctx.done()) yield();
  };
  EXPECT_THAT(failure_of(spin, {.max_steps = 1000}), HasSubstr("max_steps"));
}

TEST(Simulate, APanicOrAHostsErrorFails) {
  EXPECT_THAT(failure_of([] { go([] { throw std::runtime_error("ouch"); }); }), HasSubstr("ouch"));
  EXPECT_THAT(failure_of([] { sim::host("db", [] { return Result<>(fail(std::errc::io_error, "no disk")); }); }),
              HasSubstr("the host db failed: no disk"));
  EXPECT_THAT(failure_of([] { sim::crash("nobody"); }), HasSubstr("no host called \"nobody\""));
  EXPECT_THAT(failure_of([] { sim::crash("test"); }), HasSubstr("runs the body"));
  EXPECT_THROW(sim::settle(), std::logic_error);
  EXPECT_THAT(failure_of([] {}, {.seeds = 0}), HasSubstr("at least one seed"));
}

TEST(Simulate, WhatIsRealIsRefused) {
  EXPECT_THAT(failure_of([] {
                const Chan<int> done(1);
                const std::jthread thread([done] { done.send(1); });
                std::ignore = done.recv(Context().with_timeout(1s));
              }),
              HasSubstr("real thread"));
  EXPECT_THAT(failure_of([] { std::thread([] {}).join(); }), HasSubstr("real thread"));
  EXPECT_THAT(failure_of([] { EXPECT_EQ(socket(AF_INET, SOCK_DGRAM, 0), -1); }), HasSubstr("real socket"));
  const detail::UniqueFd real(socket(AF_INET, SOCK_DGRAM, 0));
  EXPECT_THAT(
      failure_of([&](const Context& ctx) { std::ignore = net::wait_readable(ctx.with_timeout(1s), real.get()); }),
      HasSubstr("real socket"));
  EXPECT_THAT(failure_of([](const Context& ctx) { std::ignore = net::listen(ctx, "unix:@simulated"); }),
              HasSubstr("Unix socket"));
  EXPECT_THAT(failure_of([] {
                std::mutex standard;
                const std::scoped_lock lock(standard);
                sleep(1s);
              }),
              HasSubstr("standard lock"));
  EXPECT_THAT(failure_of([] { return run_test([] {}); }), HasSubstr("only runtime"));
}

TEST(Simulate, NoticesThatASeedDoesNotRepeat) {
  int runs = 0;
  EXPECT_THAT(failure_of([&] { sleep(++runs * 1s); }), HasSubstr("did not repeat itself"));
}

TEST(Simulate, ASocketThatOutlivesItsSeedIsALeak) {
  net::Listener kept;
  EXPECT_THAT(failure_of([&](const Context& ctx) { kept = must(net::listen(ctx, ":80")); }),
              HasSubstr("leaked socket"));
}

TEST(Simulate, LeavesTheProcessAsItWas) {
  must(simulate({.seeds = 3}, [] { sleep(20h); }));
  EXPECT_LT(abs(wall_now() - std::chrono::system_clock::now()), 1h);
  EXPECT_OK(run_test([](const Context& ctx) {
    net::Listener listener = must(net::listen(ctx, "127.0.0.1:0"));
    EXPECT_OK(net::dial(ctx, listener.address()));
  }));
}

DUNLIN_SIMULATION(Simulate, SettleWaitsForEveryGoroutineButForNoTimer) {
  int steps = 0;
  WaitGroup worker;
  worker.go([&] {
    for (; steps < 100; ++steps) yield();
    sleep(1s);
    ++steps;
  });
  sim::settle();
  EXPECT_EQ(steps, 100);
}

}  // namespace
}  // namespace test
