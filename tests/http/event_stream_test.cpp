#include "support/log.hpp"
#include "support/push.hpp"

namespace test {
namespace {

template <class Loop>
HttpServer::Handler events_from(Loop loop, const http::EventStreamOptions& options = {}) {
  return [loop, options](http::Request&) { return http::event_stream(options, loop); };
}

HTTP_TEST(EventStream, NoDataCanPassForAFieldOrEndItsEvent) {
  const auto send_all = [](const Context& own, http::EventWriter& out) -> Result<> {
    EXPECT_FAILS(out.send(own, {.type = "a\ndata: forged"}), std::errc::invalid_argument);
    EXPECT_FAILS(out.send(own, {.id = "1\r"}), std::errc::invalid_argument);
    EXPECT_FAILS(out.send(own, {.data = "\xff"}), std::errc::illegal_byte_sequence);
    DUNLIN_TRY(out.send(own, {.data = "a\n\nid: 9\r\n b\rc\n", .type = "tick", .id = "7"}));
    return out.send(own, {});
  };
  const HttpServer server(ctx, events_from(send_all, {.retry = 1500ms}));
  EventReader listener(server);
  EXPECT_EQ(listener.head.header("content-type"), "text/event-stream");
  EXPECT_EQ(listener.head.header("cache-control"), "no-cache");
  EXPECT_EQ(listener.next(), "retry: 1500\n");
  EXPECT_EQ(listener.next(), "id: 7\nevent: tick\ndata: a\ndata: \ndata: id: 9\ndata:  b\ndata: c\ndata: \n");
  EXPECT_EQ(listener.next(), "data: \n");
  EXPECT_EQ(listener.next(), "");
}

HTTP_TEST(EventStream, ASilentOneHasHeartbeatsUntilItsClientHangsUp) {
  const CapturedLog log;
  const Chan<Result<>> ended(1);
  const auto wait = [&](const Context& own, http::EventWriter&) {
    own.wait();
    ended.send(own.check());
    return own.check();
  };
  HttpServer server(ctx, events_from(wait, {.heartbeat = 1ms}));
  EventReader listener(server);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(listener.next(), ":\n");
  listener.client.conn.close();
  EXPECT_FAILS(must(ended.recv(ctx)), Errc::canceled);
  EXPECT_OK(server.stop());
  EXPECT_TRUE(log.empty());
}

HTTP_TEST(EventStream, ADrainEndsItCleanly) {
  const http::Hub hub;
  HttpServer server(ctx, subscribing(hub), {.drain_timeout = 1h});
  EventReader listener(server);
  EXPECT_THAT(must(listener.next()), StartsWith("id: "));
  server.begin_drain();
  EXPECT_EQ(listener.next(), "");
  listener.client.conn.close();
  EXPECT_OK(server.stop());
  EXPECT_EQ(hub.subscribers("/"), 0);
}

HTTP_TEST(EventStream, AClientThatReconnectsMissesNothing) {
  const http::Hub hub({.history = 10});
  const HttpServer server(ctx, subscribing(hub));
  must(hub.publish("/", "before its time"));
  const std::string first = must(EventReader(server).next());  // an id alone, which the browser keeps
  must(hub.publish("/", {.data = "missed", .id = "own"}));
  must(hub.publish("/other", "not for it"));

  EventReader after(server, "/", fmt::format("Last-Event-ID: {}\r\n", first.substr(4, first.find('\n') - 4)));
  must(hub.publish("/", "live"));
  EXPECT_EQ(after.next(), "id: own\ndata: missed\n");
  const std::string live = must(after.next());
  EXPECT_THAT(live, EndsWith("data: live\n"));
  EXPECT_EQ(EventReader(server, "/", "Last-Event-ID: own\r\n").next(), live);
}

}  // namespace
}  // namespace test
