// The HTTP client: its pool, its retries, and HTTP/2's flow control.
#include "simulation/ledger.hpp"

namespace test {
namespace {

void call_under_faults(const Context& ctx, const http::ClientOptions& options) {
  Ledger ledger({.max_streams = one_of<std::size_t>({2, 100})});
  const http::Client client(options);
  with_faults("test", "api", [&] {
    together(4, [&](std::size_t) {
      for (int i = 0; i < 4; ++i) {
        std::ignore = ledger.call(ctx.with_timeout(some_time(30s)), client, Ledger::any_call());
        sleep(some_time(100ms));
      }
    });
  });

  // No place in the pool has been lost, and a dead connection in it fails no GET.
  sleep(one_of<Duration>({1s, 80s}));
  ledger.most_running = ledger.running;
  together(2, [&](std::size_t) { EXPECT_OK(ledger.call(ctx, client, {.method = "GET", .work = 50s})); });
  EXPECT_GE(ledger.most_running, 2);
}

DUNLIN_SIMULATION(Client, UnderFaultsNoReplyIsAnothersAndNoPostRunsTwice, .seeds = usual_seeds) {
  call_under_faults(ctx, {.max_connections_per_host = 2, .send_deadline = false, .version = any_version()});
}

DUNLIN_SIMULATION(Client, AGetIsNotRepeatedOnASecondDeadConnection, .seeds = 1, .first_seed = 571) {
  call_under_faults(ctx, {.max_connections_per_host = 2, .send_deadline = false, .version = any_version()});
}

DUNLIN_SIMULATION(Client, RetriesUnderFaultsRunNoPostTwice, .seeds = usual_seeds) {
  call_under_faults(ctx, {.max_connections_per_host = 3, .version = any_version(), .middleware = {http::retry()}});
}

DUNLIN_SIMULATION(Client, AGetSurvivesACrashThatHasKilledEveryConnection, .seeds = 10) {
  Ledger ledger({.max_streams = 1});
  const http::Client client({.version = any_version()});
  together(3, [&](std::size_t) { EXPECT_OK(ledger.call(ctx, client, {.work = 1s})); });
  sim::restart("api");
  EXPECT_OK(ledger.call(ctx, client, {.method = "GET"}));
}

DUNLIN_SIMULATION(Client, AConnectionThatHasNeverHadAReplyCanBeDeadToo, .seeds = 10) {
  Ledger ledger;
  const http::Client client({.send_deadline = false, .version = http::Version::http2});
  EXPECT_FAILS(ledger.call(ctx.with_timeout(1s), client, {.work = 2s}), Errc::deadline_exceeded);
  sim::settle();
  sim::restart("api");
  EXPECT_OK(ledger.call(ctx, client, {.method = "GET"}));
}

DUNLIN_SIMULATION(Client, ThroughAProxyUnderFaultsNoReplyIsAnothersAndNoPostRunsTwice, .seeds = usual_seeds) {
  Ledger ledger;
  sim::host("proxy", [version = any_version()](const Context& own) {
    return http::serve(own, ":80", http::reverse_proxy("http://api", {.client = {.version = version}}));
  });
  const auto to_proxy = [](const Context& own, std::string_view) { return net::dial(own, "proxy:80"); };
  const http::Client client({.dial = to_proxy, .version = any_version()});
  with_faults(one_of({"test", "api"}), "proxy", [&] {
    together(4, [&](std::size_t) {
      for (int i = 0; i < 3; ++i)
        std::ignore = ledger.call(ctx.with_timeout(some_time(30s)), client, Ledger::any_call());
    });
  });
  sleep(80s);
  EXPECT_EQ(ledger.running, 0);
  EXPECT_OK(ledger.call(ctx, client, {.method = "GET"}));
}

DUNLIN_SIMULATION(Client, ACallerWhoGivesUpHarmsNoOther, .seeds = usual_seeds) {
  Ledger ledger({.max_streams = one_of<std::size_t>({2, 100})});
  const http::Client client({.max_connections_per_host = one_of<std::size_t>({1, 3}), .version = any_version()});
  together(6, [&](std::size_t number) {
    for (int i = 0; i < 3; ++i) {
      const bool is_patient = number % 2 == 0;
      const Result<> outcome =
          ledger.call(is_patient ? ctx : ctx.with_timeout(some_time(50ms)), client, Ledger::any_call());
      EXPECT_TRUE(outcome || !is_patient) << outcome.error();
    }
  });
}

DUNLIN_SIMULATION(Client, AGetSurvivesTheServersClosingOfAnIdleConnection, .seeds = usual_seeds) {
  Ledger ledger({.idle_timeout = 1s});
  const http::Client client({.version = any_version()});
  together(2, [&](std::size_t) {
    for (int i = 0; i < 4; ++i) {
      EXPECT_OK(ledger.call(ctx, client, {.method = "GET"}));
      sleep(997ms + sim::random(5ms));
    }
  });
}

DUNLIN_SIMULATION(Http2, UnreadAndAbandonedBodiesHoldUpNoOtherStream, .seeds = usual_seeds) {
  const std::string large = pattern(0, 300'000);
  sim::host("api", [&](const Context& own) {
    const auto answer = [&](http::Request& req) -> Result<http::Response> {
      if (req.path() == "/deaf") DUNLIN_TRY(sleep(req.context(), some_time(5s)));
      if (req.path() != "/echo") return http::text(large);
      return http::text(std::string(DUNLIN_TRY(req.body())));
    };
    return http::serve(own, ":80", answer, {.stream_window = 64 << 10});
  });
  const http::Client client({.max_connections_per_host = 1, .version = http::Version::http2});
  const http::StreamingReply unread = must(client.send(ctx, {.url = "http://api/"}));
  together(3, [&](std::size_t number) {
    for (int i = 0; i < 2; ++i) {
      if (number == 0) {
        EXPECT_TRUE(must(client.post(ctx.with_timeout(5s), "http://api/echo", "a/b", large)).body == large);
      } else if (number == 1) {
        EXPECT_EQ(must(client.send(ctx, {"POST", "http://api/deaf", {}, large})).status, 200);
      } else {
        std::ignore = client.post(ctx.with_timeout(some_time(100ms)), "http://api/echo", "a/b", large);
      }
    }
  });
  sim::crash("api");
}

}  // namespace
}  // namespace test
