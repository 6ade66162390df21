#include <sys/socket.h>
#include <sys/un.h>

#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

GO_TEST(Listener, CarriesBytesOverEveryFamily) {
  const TempFolder folder;
  const std::string path = folder / "socket";
  for (const std::string& address : {{"127.0.0.1:0"}, {"[::1]:0"}, "unix:" + path, "unix:@" + path}) {
    auto [client, server] = connect_pair(ctx, address);
    EXPECT_EQ(client.remote_address(), server.local_address());
    EXPECT_OK(client.write(ctx, address));
    EXPECT_EQ(read_some(ctx, server), address);
  }
}

GO_TEST(Listener, AnIpv4ClientOfAnIpv6SocketShowsAsIpv4) {
  const auto [client, server] = connect_pair(ctx, "[::ffff:127.0.0.1]:0");
  EXPECT_EQ(server.remote_address().host(), "127.0.0.1");
  EXPECT_EQ(server.remote_address(), client.local_address());
}

GO_TEST(Listener, AnAddressInUseIsNamed) {
  const net::Listener first = must(net::listen("127.0.0.1:0"));
  const Result<net::Listener> second = net::listen(first.address());
  EXPECT_FAILS(second, std::errc::address_in_use);
  EXPECT_THAT(message_of(second), HasSubstr(first.address().to_string()));
}

GO_TEST(Listener, AcceptEndsWithItsContextAndLosesNoConnection) {
  net::Listener listener = must(net::listen("127.0.0.1:0"));
  EXPECT_FAILS(listener.accept(ctx.with_timeout(1ms)), Errc::deadline_exceeded);
  const net::Conn client = must(net::dial(ctx, listener.address()));
  EXPECT_EQ(must(listener.accept(ctx)).remote_address(), client.local_address());
}

GO_TEST(Listener, CloseWakesAcceptAndFreesTheAddress) {
  const TempFolder folder;
  const std::string address = "unix:@" + folder.path().string();  // no other test can be given it, as it can a port
  net::Listener listener = must(net::listen(address));
  {
    WaitGroup group;
    for (int i = 0; i < 3; ++i) group.go([&] { EXPECT_FAILS(listener.accept(ctx), Errc::closed); });
    wait_until_others_park();
    listener.close();
  }
  const Result<net::Conn> refused = net::dial(ctx, address);
  EXPECT_FAILS(refused, std::errc::connection_refused);
  EXPECT_THAT(message_of(refused), StartsWith("dial " + address));
  EXPECT_OK(net::listen(address));
}

GO_TEST(Listener, ReplacesOnlyASocketFileThatIsDead) {
  const TempFolder folder;
  sockaddr_un stale{.sun_family = AF_UNIX, .sun_path = {}};
  (folder / "socket").string().copy(stale.sun_path, sizeof stale.sun_path - 1);
  ASSERT_EQ(
      bind(detail::UniqueFd(socket(AF_UNIX, SOCK_STREAM, 0)).get(), reinterpret_cast<sockaddr*>(&stale), sizeof stale),
      0);

  net::Listener listener = must(net::listen("unix:" + (folder / "socket").string()));
  EXPECT_FAILS(net::listen(listener.address()), std::errc::address_in_use);
  listener.close();
  EXPECT_FALSE(exists(folder / "socket"));

  folder.put("notes", "precious");
  EXPECT_FAILS(net::listen("unix:" + (folder / "notes").string()), std::errc::address_in_use);
  EXPECT_TRUE(exists(folder / "notes"));
}

GO_TEST(Dial, EndsWithItsContextWhileTheBacklogIsFull) {
  const TempFolder folder;
  for (const std::string& address : {{"127.0.0.1:0"}, "unix:@" + folder.path().string()}) {
    const net::Listener listener = must(net::listen(address, {.backlog = 1}));
    std::vector<Result<net::Conn>> attempts;
    do {
      attempts.push_back(net::dial(ctx.with_timeout(20ms), listener.address()));
    } while (attempts.back() && attempts.size() < 100);
    EXPECT_FAILS(attempts.back(), Errc::deadline_exceeded);
  }
}

GO_TEST(Dial, ComesFromTheLocalAddressThatItIsGiven) {
  net::Listener listener = must(net::listen("127.0.0.1:0"));
  const auto from = [&](std::string_view local) {
    return net::dial(ctx, listener.address(), {.local_address = must(net::Address::parse(local))});
  };
  const net::Conn conn = must(from("127.0.0.9:0"));
  EXPECT_EQ(must(listener.accept(ctx)).remote_address().host(), "127.0.0.9");
  EXPECT_FAILS(from("[::1]:0"), std::errc::address_family_not_supported);
}

GO_TEST(Listener, AUnixSocketCannotReuseAPort) {
  EXPECT_THAT(message_of(net::listen(ctx, "unix:@dunlin-test", {.reuse_port = true})), HasSubstr("only for TCP"));
}

GO_TEST(Dial, DoesNotConnectToItself) {
  // An address of this process alone, so that no other test can take the port meanwhile.
  const std::string host = fmt::format("127.{}.{}.{}", 64 + (getpid() >> 16), getpid() >> 8 & 255, getpid() & 255);
  const net::Address vacant = must(net::listen(ctx, host + ":0")).address();
  EXPECT_FAILS(net::dial(ctx, vacant, {.local_address = vacant}), std::errc::connection_refused);
  EXPECT_OK(net::listen(ctx, vacant));
}

}  // namespace
}  // namespace test
