#include "support/sockets.hpp"

#include <random>

#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(SocketStress, DeadlinesCloseToThePacketGapLoseAndRepeatNothing) {
  constexpr auto gap = 100us;
  const std::string sent = counted_bytes(scaled(150'000));
  ConnPair pair = connect_pair(ctx);
  WaitGroup group;
  group.go([&] {
    std::minstd_rand random(1);
    for (std::string_view rest = sent; !rest.empty(); sleep(gap)) {
      const std::string_view packet = rest.substr(0, 1 + random() % 100);
      must(pair.client.write(ctx, packet));
      rest.remove_prefix(packet.size());
    }
    pair.client.close();
  });

  std::minstd_rand random(2);
  std::string received;
  int timeouts = 0;
  for (std::array<char, 64> buffer{};;) {
    const auto count = pair.server.read(ctx.with_timeout(gap * (random() % 200) / 100), buffer);
    if (count) {
      received.append(buffer.data(), *count);
    } else if (count.error() == Errc::deadline_exceeded && !ctx.done()) {
      ++timeouts;
    } else {
      break;
    }
  }
  EXPECT_TRUE(received == sent);
  EXPECT_GT(timeouts, 0);
}

Result<> echo(const Context& ctx, net::Conn conn) {
  for (std::array<char, 3000> buffer{};;) {
    const std::size_t count = DUNLIN_TRY(conn.read(ctx, buffer));
    DUNLIN_TRY(conn.write(ctx, {buffer.data(), count}));
  }
}

Result<> serve_echo(const Context& ctx, net::Listener listener) {
  return net::serve(ctx, std::move(listener), echo);
}

/// Uses a connection once, and leaves it in one of the ways that free its descriptor for another.
void visit(const Context& ctx, const net::Address& address, unsigned seed) {
  std::minstd_rand random(seed);
  net::Conn conn = must(net::dial(ctx, address));
  const std::string sent = counted_bytes(1 + random() % 6000, seed);
  std::string received(sent.size(), '\0');
  must(conn.write(ctx, sent));
  if (random() % 4 != 0) {
    must(net::Reader(conn).read_exact(ctx, received));
    EXPECT_TRUE(received == sent);
    if (random() % 2 == 0) {
      EXPECT_FAILS(conn.read(ctx.with_timeout(20us), received), Errc::deadline_exceeded);
    }
  }
  if (random() % 4 != 0) reset(conn);
}

GO_TEST(SocketStress, ChurningConnectionsNeverSeeEachOthersBytes) {
  Serving server(ctx, serve_echo);
  std::atomic<unsigned> next_seed = 1;
  {
    WaitGroup clients;
    for (int i = 0; i < 32; ++i) {
      clients.go([&] {
        for (int visits = 0; visits < scaled(150); ++visits) visit(ctx, server.address(), next_seed++);
      });
    }
  }
  EXPECT_OK(server.stop());
}

GO_TEST(SocketStress, ABurstLargerThanABatchIsDelivered) {
  std::vector<ConnPair> pairs(2500);
  const SoftLimit files(RLIMIT_NOFILE, 2 * pairs.size() + 100);
  for (ConnPair& pair : pairs) pair = connect_pair(ctx);
  // Less than a slot of the batch, and then more. The writers all wait in one batch too.
  for (const std::size_t size : {std::size_t{100}, std::size_t{5000}}) {
    WaitGroup group;
    for (unsigned id = 0; id < pairs.size(); ++id) {
      group.go([&, id] {
        std::string received;
        while (received.size() < size) received += must(read_some(ctx, pairs[id].server));
        EXPECT_TRUE(received == counted_bytes(size, id));
      });
    }
    wait_until_others_park();
    for (unsigned id = 0; id < pairs.size(); ++id) {
      group.go([&, id] { must(pairs[id].client.write(ctx, counted_bytes(size, id))); });
    }
  }
}

}  // namespace
}  // namespace test
