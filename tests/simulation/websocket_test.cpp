#include "support/websocket.hpp"

#include "simulation/chaos.hpp"

namespace test {
namespace {

DUNLIN_SIMULATION(WebSocket, APeerThatClosesAtOnceGetsItsAnswerAndThenTheClose, .seeds = usual_seeds) {
  sim::host("echo", [](const Context& own) { return http::serve(own, ":80", ws_echo()); });
  RawClient peer(ctx, must(net::dial(ctx, "echo:80")));
  ASSERT_EQ(peer.ask(request("GET", both_styles.at(sim::random(2)), upgrade_lines)).status, 101);
  const std::string text = pattern(0, one_of({9U, 3000U, 27'000U}));
  peer.send(ws_text(text) + ws_close(1000));
  EXPECT_TRUE(read_ws_frame(peer).second == text);
  EXPECT_EQ(read_ws_frame(peer).first, op::last | op::close);
  EXPECT_TRUE(peer.sees_close());
}

}  // namespace
}  // namespace test
