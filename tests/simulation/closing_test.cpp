// An orderly end must not turn into a reset, which discards what the kernel has yet to send.
#include "simulation/chaos.hpp"
#include "support/websocket.hpp"

namespace test {
namespace {

DUNLIN_SIMULATION(Closing, AWebSocketThatClosesAtOnceGetsItsAnswerAndThenTheClose, .seeds = usual_seeds) {
  sim::host("echo", [](const Context& own) { return http::serve(own, ":80", ws_echo()); });
  RawClient peer(ctx, must(net::dial(ctx, "echo:80")));
  ASSERT_EQ(peer.ask(request("GET", both_styles.at(sim::random(2)), upgrade_lines)).status, 101);
  const std::string text = pattern(0, one_of({9U, 3000U, 27'000U}));
  peer.send(ws_text(text) + ws_close(1000));
  EXPECT_TRUE(read_ws_frame(peer).second == text);
  EXPECT_EQ(read_ws_frame(peer).first, op::last | op::close);
  EXPECT_TRUE(peer.sees_close());
}

constexpr std::size_t farewell_size = 50'000;

/// Sends a request, and goes on sending while the answer is held up for longer than any linger.
void talk_while_cut_off(RawClient& peer, std::string_view server, std::string_view first_bytes) {
  sim::partition_one_way(server, "test");
  peer.send(first_bytes);
  for (int i = 0; i < 4; ++i) {
    sleep(2s);
    peer.send("\r\n");
  }
  sim::heal();
}

DUNLIN_SIMULATION(Closing, ATunnelsSlowPeerGetsAllThoughItGoesOnSending, .seeds = usual_seeds) {
  sim::host("app", [](const Context& own) {
    return http::serve(own, ":80", [](http::Request& req) {
      return http::upgrade(req, "farewell", [](const Context& until, http::Tunnel& tunnel) -> Result<> {
        std::array<char, 1> cue{};
        DUNLIN_TRY(tunnel.read(until, cue));
        return tunnel.write(until, pattern(0, farewell_size));
      });
    });
  });
  sim::host("proxy", [](const Context& own) { return http::serve(own, ":80", http::reverse_proxy("http://app")); });
  const std::string server = one_of({"app", "proxy"});
  RawClient peer(ctx, must(net::dial(ctx, server + ":80")));
  ASSERT_EQ(peer.ask(request("GET", "/", "Upgrade: farewell\r\nConnection: Upgrade\r\n")).status, 101);
  talk_while_cut_off(peer, server, "!");
  EXPECT_TRUE(peer.read_exactly(farewell_size) == pattern(0, farewell_size));
  EXPECT_TRUE(peer.sees_close());
}

DUNLIN_SIMULATION(Closing, ASlowClientGetsTheWholeOfALastResponseThoughItGoesOnSending, .seeds = usual_seeds) {
  sim::host("app", [](const Context& own) {
    return http::serve(own, ":80", [](http::Request&) {
      return http::Response{.headers = {{"Connection", "close"}}, .body = pattern(0, farewell_size)};
    });
  });
  RawClient peer(ctx, must(net::dial(ctx, "app:80")));
  talk_while_cut_off(peer, "app", request("GET", "/"));
  EXPECT_TRUE(peer.read().body == pattern(0, farewell_size));
}

DUNLIN_SIMULATION(Closing, AClientThatHasVanishedDoesNotKeepANewcomerWaiting) {
  sim::host("app", [](const Context& own) {
    return http::serve(own, ":80", [](http::Request&) { return http::text("hello"); }, {.max_connections = 1});
  });
  RawClient vanished(ctx, must(net::dial(ctx, "app:80")));
  sim::partition_one_way("app", "test");
  vanished.send(request("GET", "/"));
  sleep(5s);
  sim::host("newcomer", [](const Context& own) -> Result<> {
    const TimePoint start = now();
    EXPECT_EQ(RawClient(own, must(net::dial(own, "app:80"))).get("/").body, "hello");
    EXPECT_LT(now() - start, 3s);
    return {};
  });
  sleep(1min);
}

}  // namespace
}  // namespace test
