// The code of docs/testing.md.

#include <dunlin/http.hpp>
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
Result<> transfer_money(const Context& ctx);

namespace {

// [test]
DUNLIN_TEST(Session, ExpiresAfterAnHour, .fake_clock = true) {  // GoogleTest's TEST, in a goroutine, with a ctx
  Session session = open_session(ctx);
  sleep(1h);  // takes no time
  EXPECT_TRUE(session.expired());
}
// [/test]

}  // namespace

Result<> in_another_framework() {
  // [test]
  Result<> outcome = run_test({.shuffle_seed = 7}, transfer_money);  // for any other framework
  // [/test]
  return outcome;
}

http::Reply handlers(const Context& ctx, const http::Router& app) {
  // [handlers]
  http::Reply reply = *http::call_handler(ctx, app, {.method = "POST", .url = "/notes", .body = "{}"});  // no socket

  http::TestServer server(ctx, app);  // on a free port; the destructor drains it
  reply = *http::Client().get(ctx, server.url("/notes/1"));

  const http::Client client({.transport = http::transport_to(app)});  // app answers its calls, with no socket
  reply = *client.get(ctx, "https://notes.example/notes/1");
  // [/handlers]
  return reply;
}

}  // namespace testing_page
