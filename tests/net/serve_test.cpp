#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

template <class Handler>
Serving serving(const Context& ctx, Handler handler, const net::ServeOptions& options = {}) {
  return {ctx, [=](const Context& until, net::Listener listener) {
            return net::serve(until, std::move(listener), handler, options);
          }};
}

GO_TEST(NetServe, APanicCostsOneConnection) {
  Serving server = serving(ctx, [](const Context& conn_ctx, net::Conn conn) {
    if (read_some(conn_ctx, conn) == "panic") throw std::runtime_error("boom");
    return conn.write(conn_ctx, "fine");
  });
  const auto ask = [&](std::string_view text) {
    net::Conn conn = must(net::dial(ctx, server.address()));
    must(conn.write(ctx, text));
    return must(read_to_end(ctx, conn));
  };
  const std::string log = stderr_of([&] {
    EXPECT_EQ(ask("panic"), "");
    EXPECT_EQ(ask("hello"), "fine");
    EXPECT_OK(server.stop());
  });
  EXPECT_THAT(log, HasSubstr("std::runtime_error: boom"));
  EXPECT_EQ(stats().panics, 1);
}

GO_TEST(NetServe, ResetsAreCountedAndNotLogged) {
  Serving server = serving(ctx, [](const Context& conn_ctx, net::Conn conn) -> Result<> {
    DUNLIN_TRY(read_some(conn_ctx, conn));
    return {};
  });
  const std::string log = stderr_of([&] {
    for (int i = 0; i < 20; ++i) {
      net::Conn conn = must(net::dial(ctx, server.address()));
      reset(conn);
    }
    wait_until([] { return stats().connection_errors == 20; });
  });
  EXPECT_EQ(log, "");
}

GO_TEST(NetServe, ADrainTellsHandlersAndLetsThemFinish) {
  static const Key<std::string> farewell{"farewell"};
  Serving server = serving(ctx.with_value(farewell, "bye"), [](const Context& conn_ctx, net::Conn conn) {
    draining(conn_ctx).wait();
    return conn.write(conn_ctx, *conn_ctx.value(farewell));
  });
  net::Conn conn = must(net::dial(ctx, server.address()));
  EXPECT_OK(server.stop());
  EXPECT_EQ(read_to_end(ctx, conn), "bye");
}

GO_TEST(NetServe, TheDrainTimeoutCutsHandlersOff) {
  std::atomic<bool> returned = false;
  const auto stubborn = [&](const Context& conn_ctx, const net::Conn& /*conn*/) {
    conn_ctx.wait();
    returned = true;
  };
  Serving server = serving(ctx, stubborn, {.drain_timeout = 1ms});
  const net::Conn conn = must(net::dial(ctx, server.address()));
  EXPECT_FAILS(server.stop(), Errc::deadline_exceeded);
  EXPECT_TRUE(returned);
}

}  // namespace
}  // namespace test
