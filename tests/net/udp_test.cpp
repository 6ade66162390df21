#include <dunlin/net.hpp>

#include "support/go_test.hpp"

namespace test {
namespace {

GO_TEST(Udp, PacketsKeepTheirSizesAndTheirOrder) {
  net::PacketConn server = must(net::listen_udp(ctx, "127.0.0.1:0"));
  net::PacketConn client = must(net::dial_udp(ctx, server.address().to_string()));
  std::vector<std::string> sent = {"", std::string(65'507, 'x')};
  for (int number = 0; number < 50; ++number) sent.push_back(std::to_string(number));
  std::vector<net::Packet> packets;
  packets.reserve(sent.size());
  for (const std::string& data : sent) packets.push_back({.data = data});

  WaitGroup group;
  group.go([&] { EXPECT_OK(client.write(ctx, packets)); });
  std::vector<std::string> received;
  for (net::PacketBuffer buffer(8); received.size() < sent.size();) {
    const std::span<net::Packet> batch = must(server.read(ctx, buffer));
    for (const net::Packet& packet : batch) {
      EXPECT_EQ(packet.peer, client.address());
      received.emplace_back(packet.data);
    }
  }
  EXPECT_EQ(received, sent);
}

GO_TEST(Udp, ADeadlineOrACloseEndsAWaitAndAShortBufferIsAnError) {
  net::PacketConn conn = must(net::listen_udp(ctx, "127.0.0.1:0"));
  std::array<char, 4> buffer{};
  EXPECT_FAILS(conn.read(ctx.with_timeout(1ms), buffer), Errc::deadline_exceeded);
  must(conn.write(ctx, std::array<net::Packet, 2>{{{"five!", conn.address()}, {"four", conn.address()}}}));
  EXPECT_FAILS(conn.read(ctx, buffer), Errc::too_large);
  EXPECT_EQ(must(conn.read(ctx, buffer)).data, "four");
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(conn.read(ctx, buffer), Errc::closed); });
  conn.close();
}

GO_TEST(Udp, APacketThatIsRefusedDoesNotStopItsBatch) {
  net::PacketConn conn = must(net::listen_udp(ctx, "127.0.0.1:0"));
  const std::string too_long(70'000, 'x');
  const std::array<net::Packet, 3> packets = {
      {{"a", conn.address()}, {too_long, conn.address()}, {"b", conn.address()}}};
  EXPECT_FAILS(conn.write(ctx, packets), std::errc::message_size);
  std::array<char, 4> buffer{};
  EXPECT_EQ(must(conn.read(ctx, buffer)).data, "a");
  EXPECT_EQ(must(conn.read(ctx, buffer)).data, "b");
}

GO_TEST(Udp, AnAnswerComesFromTheAddressThatWasAsked) {
  for (const char* wildcard : {"0.0.0.0:0", ":0"}) {
    net::PacketConn server = must(net::listen_udp(ctx, wildcard));
    net::PacketConn client = must(net::dial_udp(ctx, fmt::format("127.0.0.2:{}", server.address().port())));
    std::array<char, 4> buffer{};
    must(client.write(ctx, "ping"));
    must(server.write(ctx, must(server.read(ctx, buffer))));
    EXPECT_EQ(must(client.read(ctx, buffer)).data, "ping");
  }
}

GO_TEST(Udp, AReaderHearsThatNobodyListens) {
  net::PacketConn other = must(net::listen_udp(ctx, "127.0.0.1:0"));
  net::PacketConn deaf = must(net::dial_udp(ctx, other.address().to_string()));  // it holds a port, for `other` alone
  net::PacketConn client = must(net::dial_udp(ctx, deaf.address().to_string()));
  std::array<char, 4> buffer{};
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(client.read(ctx, buffer), std::errc::connection_refused); });
  wait_until_others_park();
  must(client.write(ctx, "ping"));
}

}  // namespace
}  // namespace test
