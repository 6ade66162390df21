// The simulated network, as a program sees it.
#include <dunlin/net/udp.hpp>

#include <set>

#include "simulation/chaos.hpp"

namespace test {
namespace {

void host_echo() {
  sim::host("echo", [](const Context& ctx) {
    return net::serve(ctx, ":7", [](const Context& own, net::Conn conn) { std::ignore = copy(own, conn, conn); });
  });
}

Result<std::string> read_some(const Context& ctx, net::Conn& conn) {
  std::string bytes(100, ' ');
  bytes.resize(DUNLIN_TRY(conn.read(ctx, bytes)));
  return bytes;
}

DUNLIN_SIMULATION(Network, BytesArriveWholeAndInOrderDespiteLossAndFullBuffers) {
  host_echo();
  sim::lose_packets(one_of({0.0, 0.05}));
  net::Conn conn = must(net::dial(ctx, "echo:7"));
  const std::string sent = pattern(1, 200'000);
  Future<> writer = async(ctx, [&] {
    must(conn.write(ctx, sent));
    return conn.close_write();
  });
  EXPECT_TRUE(must(read_all(ctx, conn)) == sent);
  EXPECT_OK(writer.wait());
}

TEST(Network, ReadsAreShortInSomeSeeds) {
  std::set<std::size_t> sizes;
  must(simulate({}, [&](const Context& ctx) {
    host_echo();
    net::Conn conn = must(net::dial(ctx, "echo:7"));
    must(conn.write(ctx, "abc"));
    sizes.insert(must(read_some(ctx, conn)).size());
  }));
  EXPECT_THAT(sizes, ElementsAre(1, 2, 3));
}

DUNLIN_SIMULATION(Network, AWriterWaitsForAPeerThatDoesNotRead, .seeds = 10) {
  net::Listener listener = must(net::listen(ctx, ":1"));
  net::Conn conn = must(net::dial(ctx, "localhost:1"));
  EXPECT_FAILS(conn.write(ctx.with_timeout(1min), std::string(2 << 20, 'x')), Errc::deadline_exceeded);
}

DUNLIN_SIMULATION(Network, NamesPortsAndLoopbackBelongToTheirHosts, .seeds = 10) {
  host_echo();
  sim::host("shy", [](const Context& own) { return net::serve(own, "127.0.0.1:7", [](const Context&, net::Conn) {}); });
  EXPECT_FAILS(net::dial(ctx, "echo:8"), std::errc::connection_refused);
  EXPECT_FAILS(net::dial(ctx, "localhost:7"), std::errc::connection_refused);
  EXPECT_FAILS(net::dial(ctx, "shy:7"), std::errc::connection_refused);
  EXPECT_THAT(message_of(net::dial(ctx, "example.com:7")), HasSubstr("example.com"));
  const net::Listener own = must(net::listen(ctx, ":7"));
  EXPECT_FAILS(net::listen(ctx, ":7"), std::errc::address_in_use);
  EXPECT_EQ(must(net::dial(ctx, "echo:7")).remote_address(), must(net::resolve(ctx, "echo:7")).at(0));
}

DUNLIN_SIMULATION(Network, APartitionHoldsBytesUntilItHealsOrTcpGivesUp) {
  host_echo();
  net::Conn conn = must(net::dial(ctx, "echo:7"));
  sim::partition_one_way("echo", "test");
  must(conn.write(ctx, "a"));
  EXPECT_FAILS(read_some(ctx.with_timeout(10s), conn), Errc::deadline_exceeded);
  sim::heal("echo", "test");
  EXPECT_EQ(must(read_some(ctx, conn)), "a");
  sim::partition("test", "echo");
  must(conn.write(ctx, "b"));
  EXPECT_FAILS(net::dial(ctx, "echo:7"), std::errc::timed_out);
  EXPECT_FAILS(read_some(ctx, conn), std::errc::timed_out);
}

DUNLIN_SIMULATION(Network, ADialWhoseAnswerIsLostTriesAgainOrGivesUp, .seeds = 10) {
  host_echo();
  sim::partition_one_way("echo", "test");
  const TimePoint start = now();
  EXPECT_FAILS(net::dial(ctx, "echo:7"), std::errc::timed_out);
  EXPECT_LT(now() - start, 3min);
  auto dialled = async(ctx, [&] { return net::dial(ctx.with_timeout(5s), "echo:7"); });
  sim::settle();
  sim::restart("echo");
  sim::heal();
  EXPECT_OK(dialled.wait());
}

DUNLIN_SIMULATION(Network, LosingEveryPacketIsAPartition, .seeds = 10) {
  host_echo();
  net::Conn conn = must(net::dial(ctx, "echo:7"));
  sim::lose_packets(1);
  must(conn.write(ctx, "a"));
  EXPECT_FAILS(read_some(ctx.with_timeout(10s), conn), Errc::deadline_exceeded);
  sim::lose_packets(0);
  EXPECT_EQ(must(read_some(ctx.with_timeout(1s), conn)), "a");
  sim::lose_packets(1);
  EXPECT_FAILS(net::dial(ctx, "echo:7"), std::errc::timed_out);
}

DUNLIN_SIMULATION(Network, SettleWaitsASecondForASlowPacket, .seeds = 10) {
  host_echo();
  net::Conn conn = must(net::dial(ctx, "echo:7"));
  sim::set_latency(10s, 10s);
  must(conn.write(ctx, "a"));
  const TimePoint start = now();
  sim::settle();
  EXPECT_THAT(now() - start, AllOf(testing::Ge(1s), testing::Lt(2s)));
}

DUNLIN_SIMULATION(Network, ARestartCrashesAHostWhoseMainHasReturned, .seeds = 10) {
  sim::host("echo", [](const Context& own) {
    go([own] {
      std::ignore =
          net::serve(own, ":7", [](const Context& each, net::Conn conn) { std::ignore = copy(each, conn, conn); });
    });
  });
  net::Conn conn = must(net::dial(ctx, "echo:7"));
  sim::settle();
  sim::restart("echo");
  must(conn.write(ctx, "a"));
  EXPECT_FAILS(read_some(ctx, conn), std::errc::connection_reset);
  EXPECT_OK(net::dial(ctx, "echo:7"));
}

DUNLIN_SIMULATION(Network, LatencyAndResets) {
  host_echo();
  sim::set_latency("test", "echo", 40ms, 50ms);
  const TimePoint start = now();
  net::Conn conn = must(net::dial(ctx, "echo:7"));
  EXPECT_THAT(now() - start, AllOf(testing::Ge(80ms), testing::Lt(110ms)));
  sim::reset_connections("echo", "test");
  EXPECT_FAILS(read_some(ctx, conn), std::errc::connection_reset);
}

DUNLIN_SIMULATION(Network, AnAbortDropsWhatIsNotYetInFlight) {
  sim::host("rude", [](const Context& own) -> Result<> {
    net::Listener listener = DUNLIN_TRY(net::listen(own, ":1"));
    net::Conn conn = DUNLIN_TRY(listener.accept(own));
    std::ignore = conn.write(own.with_timeout(100ms), std::string(50'000, 'x'));  // the window may be smaller
    conn.abort();
    return {};
  });
  sim::set_latency(1s, 1s);
  net::Conn conn = must(net::dial(ctx, "rude:1"));
  std::size_t size = 0;
  while (const Result<std::string> piece = read_some(ctx, conn)) size += piece->size();
  EXPECT_THAT(size, testing::AnyOf(8192, 14'600));
}

DUNLIN_SIMULATION(Network, ACrashedHostIsSilentWhileItUnwindsAndResetsOnceItIsBack) {
  sim::host("polite", [](const Context& own) -> Result<> {
    net::Listener listener = DUNLIN_TRY(net::listen(own, ":1"));
    net::Conn conn = DUNLIN_TRY(listener.accept(own));
    own.wait();
    std::ignore = conn.write(Context(), "goodbye");
    std::ignore = net::dial(Context(), "test:2");
    return {};
  });
  net::Listener listener = must(net::listen(ctx, ":2"));
  net::Conn conn = must(net::dial(ctx, "polite:1"));
  sim::settle();
  sim::crash("polite");
  EXPECT_FAILS(read_some(ctx.with_timeout(1min), conn), Errc::deadline_exceeded);
  EXPECT_FAILS(listener.accept(ctx.with_timeout(1s)), Errc::deadline_exceeded);
  sim::restart("polite");
  must(conn.write(ctx, "hello?"));
  EXPECT_FAILS(read_some(ctx, conn), std::errc::connection_reset);
  conn = must(net::dial(ctx, "polite:1"));
  sim::settle();
  sim::stop("polite");
  EXPECT_EQ(must(read_all(ctx, conn)), "goodbye");
}

DUNLIN_SIMULATION(Network, UdpLosesAndReordersButKeepsPacketsWhole, .seeds = 20) {
  sim::host("echo", [](const Context& own) -> Result<> {
    net::PacketConn conn = DUNLIN_TRY(net::listen_udp(own, ":7"));
    for (net::PacketBuffer room;;) {
      const std::span<net::Packet> packets = DUNLIN_TRY(conn.read(own, room));
      DUNLIN_TRY(conn.write(own, packets));
    }
  });
  sim::lose_packets(0.2);
  net::PacketConn conn = must(net::dial_udp(ctx, "echo:7"));
  for (int number = 100; number < 200; ++number) must(conn.write(ctx, std::to_string(number)));
  std::vector<std::string> echoes;
  std::array<char, 10> room{};
  while (const Result<net::Packet> packet = conn.read(ctx.with_timeout(1s), room)) echoes.emplace_back(packet->data);
  EXPECT_THAT(echoes,
              AllOf(testing::SizeIs(AllOf(testing::Gt(20), testing::Lt(100))), testing::Each(testing::SizeIs(3))));
  EXPECT_FALSE(std::ranges::is_sorted(echoes));
}

}  // namespace
}  // namespace test
