// The code of docs/testing.md and docs/simulation.md.

#include <dunlin/http.hpp>
#include <dunlin/simulation.hpp>
#include <dunlin/test.hpp>

#include <gtest/gtest.h>
// [handlers]
#include <dunlin/http/test.hpp>
// [/handlers]

namespace testing_page {

using namespace dunlin;

struct Session {
  [[nodiscard]] bool expired() const;
};
Session open_session(const Context& ctx);
http::Router make_routes();
Result<> transfer_money(const Context& ctx);

namespace {

// [test]
DUNLIN_TEST(Session, ExpiresAfterAnHour, .fake_clock = true) {
  Session session = open_session(ctx);
  sleep(1h);  // takes no real time
  EXPECT_TRUE(session.expired());
}
// [/test]

// [simulation]
DUNLIN_SIMULATION(Notes, AnswerAgainAfterACrash, .seeds = 1000) {
  sim::host("notes", [](const Context& own) { return http::serve(own, ":80", make_routes()); });
  const http::Client client({.middleware = {http::retry()}});
  auto reply = async(ctx, [&] { return client.get(ctx, "http://notes/1"); });
  sleep(sim::random(5ms));
  sim::restart("notes");
  EXPECT_TRUE(reply.wait());
}
// [/simulation]

}  // namespace

Result<> in_another_framework() {
  // [run-test]
  Result<> outcome = run_test({.shuffle_seed = 7}, transfer_money);
  // [/run-test]
  return outcome;
}

http::Reply handlers(const Context& ctx, const http::Router& app) {
  // [handlers]
  // Call the routes directly, without a socket.
  http::Reply reply = *http::call_handler(
      ctx, app, {.method = "POST", .url = "/notes", .headers = {{"Authorization", "Bearer secret"}}, .body = "{}"});

  // Serve them on a free port. The destructor shuts the server down.
  http::TestServer server(ctx, app);
  reply = *http::Client().get(ctx, server.url("/notes/1"));

  // Fake another service: app answers every call that this client makes, without a socket.
  const http::Client client({.transport = http::transport_to(app)});
  reply = *client.get(ctx, "https://notes.example/notes/1");
  // [/handlers]
  return reply;
}

}  // namespace testing_page
