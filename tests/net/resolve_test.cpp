#include <sys/socket.h>

#include "support/hazards.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

GO_TEST(Resolve, ListenAndDialTakeAName) {
  net::Listener listener = must(net::listen("localhost:0"));
  EXPECT_EQ(listener.address().host(), "127.0.0.1");
  const net::Conn client = must(net::dial(ctx, fmt::format("localhost:{}", listener.address().port())));
  EXPECT_EQ(must(listener.accept(ctx)).remote_address(), client.local_address());
}

GO_TEST(Resolve, ANumberNeedsNoLookUp) {
  EXPECT_THAT(must(net::resolve(ctx, "[::1]:80")), ElementsAre(must(net::Address::parse("[::1]:80"))));
  EXPECT_THAT(message_of(net::resolve(ctx, "127.1:80")), HasSubstr("not an IP address"));
  EXPECT_EQ(stats().blocking_calls, 0);
}

GO_TEST(Resolve, ANameThatIsUnknownIsNamed) {
  const std::string host(64, 'x');  // too long for DNS, so no query is sent
  const Result<net::Conn> conn = net::dial(ctx, host + ":80");
  EXPECT_THAT(message_of(conn), StartsWith("look up " + host + ": "));
  EXPECT_EQ(conn.error().code().category(), net::resolver_category());
}

GO_TEST(Resolve, IsAbandonedWhenTheContextEnds, .max_blocking_threads = 1) {
  ThreadGate gate;
  WaitGroup group;
  group.go([&] { blocking([&] { gate.pass(); }); });
  gate.await_arrivals(1);
  EXPECT_FAILS(net::dial(ctx.with_timeout(1ms), "localhost:1"), Errc::deadline_exceeded);
  gate.open();
}

GO_TEST(Race, AnAddressThatIsDeadOrRefusesIsPassedOver) {
  // With its backlog full, a listener drops what comes, as a dead route does.
  const net::Listener dead = must(net::listen("[::1]:0", {.backlog = 0}));
  const net::Conn filler = must(net::dial(ctx, dead.address()));
  const net::Address refusing = must(net::Address::parse("unix:/dev/null"));
  const net::Listener live = must(net::listen("127.0.0.1:0"));

  const std::array addresses = {dead.address(), refusing, live.address()};
  EXPECT_EQ(must(net::dial(ctx, addresses)).remote_address(), live.address());
  EXPECT_FAILS(net::dial(ctx.with_timeout(5ms), std::span(addresses).first(2)), Errc::deadline_exceeded);
  EXPECT_FAILS(net::dial(ctx, std::array{refusing, refusing}), std::errc::connection_refused);
}

GO_TEST(Wait, FollowsADescriptorThatALibraryOwns) {
  for (int round = 0; round < 3; ++round) {  // the numbers are used again
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), 0);
    const detail::UniqueFd near(ends[0]);
    const detail::UniqueFd far(ends[1]);
    std::string block(1 << 16, 'x');
    while (write(near.get(), block.data(), block.size()) > 0) {
    }
    EXPECT_FAILS(net::wait_readable(ctx.with_timeout(1ms), near.get()), Errc::deadline_exceeded);
    {
      WaitGroup group;
      for (int i = 0; i < 2; ++i) group.go([&] { EXPECT_OK(net::wait_readable(ctx, near.get())); });
      group.go([&] { EXPECT_OK(net::wait_writable(ctx, near.get())); });
      wait_until_others_park();
      EXPECT_EQ(write(far.get(), "!", 1), 1);
      while (read(far.get(), block.data(), block.size()) > 0) {
      }
    }
    EXPECT_OK(net::wait_readable(ctx, near.get()));  // nothing has been read, so it still is
  }
}

GO_TEST(Wait, ForEitherDirectionEndsWithEach) {
  for (const bool by_input : {true, false}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), 0);
    const detail::UniqueFd near(ends[0]);
    const detail::UniqueFd far(ends[1]);
    std::string block(1 << 16, 'x');
    while (write(near.get(), block.data(), block.size()) > 0) continue;
    EXPECT_FAILS(net::wait_readable_or_writable(ctx.with_timeout(1ms), near.get()), Errc::deadline_exceeded);
    WaitGroup group;
    group.go([&] { EXPECT_OK(net::wait_readable_or_writable(ctx, near.get())); });
    wait_until_others_park();
    EXPECT_TRUE(!by_input || write(far.get(), "!", 1) == 1);
    while (!by_input && read(far.get(), block.data(), block.size()) > 0) continue;
  }
  EXPECT_FAILS(net::wait_readable_or_writable(ctx, -1), std::errc::bad_file_descriptor);
}

GO_TEST(Wait, APeerThatHalfClosedAndNeverReadsCostsNoCpu) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), 0);
  const detail::UniqueFd near(ends[0]);
  detail::UniqueFd far(ends[1]);
  for (const std::string block(1 << 16, 'x'); write(near.get(), block.data(), block.size()) > 0;) {
  }
  shutdown(far.get(), SHUT_WR);
  WaitGroup group;
  group.go([&] { EXPECT_OK(net::wait_writable(ctx, near.get())); });
  EXPECT_FALSE(spins_while_idle());
  far = detail::UniqueFd();
}

}  // namespace
}  // namespace test
