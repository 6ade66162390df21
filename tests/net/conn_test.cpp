#include <sys/epoll.h>

#include <fstream>
#include <thread>

#include "net/internal/conn_access.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

GO_TEST(Conn, AFinGoesWithTheLastBytesOnlyIfAllOfThemFit) {
  for (const std::size_t size : {std::size_t{100}, overflowing_size / 4}) {
    ConnPair pair = connect_pair(ctx);
    const std::string bytes = counted_bytes(size);
    detail::Buffer rest;
    rest.append(bytes);
    const bool ended = net::detail::ConnAccess::socket(pair.server).send_with_fin(rest);
    EXPECT_EQ(ended, size == 100);
    EXPECT_LT(rest.size(), size);
    WaitGroup sender;
    sender.go([&] {
      if (ended) return;
      must(pair.server.write(ctx, rest.view()));
      must(pair.server.close_write());
    });
    EXPECT_TRUE(must(read_to_end(ctx, pair.client)) == bytes);
  }
}

GO_TEST(Conn, BytesForAWaitingReaderDoNotInterruptAnotherGoroutinesSystemCall, .procs = 1) {
  ConnPair pair = connect_pair(ctx);
  const int sender =
      static_cast<int>(must(net::detail::ConnAccess::socket(pair.client).control([](int fd) { return dup(fd); })));
  const detail::UniqueFd owner(sender);
  const detail::UniqueFd nothing(epoll_create1(EPOLL_CLOEXEC));
  for (int round = 0; round < 5; ++round) {
    WaitGroup reader;
    reader.go([&] { EXPECT_EQ(read_some(ctx, pair.server), "x"); });
    wait_until_others_park();
    const std::jthread peer([sender, blocked = gettid()] {
      const std::string path = fmt::format("/proc/self/task/{}/stat", blocked);
      for (std::string stat; !stat.contains(") S ");) std::getline(std::ifstream(path), stat);
      EXPECT_EQ(::write(sender, "x", 1), 1);
    });
    epoll_event event{};
    EXPECT_EQ(epoll_wait(nothing.get(), &event, 1, 20), 0);  // Linux never restarts this call
  }
}

GO_TEST(Conn, CarriesALargeStreamBothWaysAtOnce) {
  ConnPair pair = connect_pair(ctx);
  const std::string bytes = counted_bytes(scaled(20 << 20));
  WaitGroup group;
  for (net::Conn* conn : {&pair.client, &pair.server}) {
    group.go([&, conn] {
      EXPECT_OK(conn->write(ctx, bytes));
      EXPECT_OK(conn->close_write());
    });
    group.go([&, conn] { EXPECT_TRUE(read_to_end(ctx, *conn) == bytes); });
  }
}

GO_TEST(Conn, AReadThatTimedOutCanBeTriedAgain) {
  auto [client, server] = connect_pair(ctx);
  EXPECT_FAILS(read_some(ctx.with_timeout(1ms), server), Errc::deadline_exceeded);
  EXPECT_OK(client.write(ctx, "late"));
  client.close();
  EXPECT_EQ(read_to_end(ctx, server), "late");
  EXPECT_FAILS(read_some(ctx, server), Errc::eof);
}

GO_TEST(Conn, CancellingEndsAReadAndAWrite) {
  ConnPair pair = connect_pair(ctx);
  const CancelContext limited = ctx.with_cancel();
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(read_some(limited, pair.server), Errc::canceled); });
  group.go([&] { EXPECT_FAILS(pair.server.write(limited, std::string(overflowing_size, 'x')), Errc::canceled); });
  wait_until_others_park();
  limited.cancel();
}

GO_TEST(Conn, AContextThatHasEndedSendsNothingAndSpoilsNothing) {
  auto [client, server] = connect_pair(ctx);
  EXPECT_FAILS(client.write(ctx.with_timeout(0s), "never"), Errc::deadline_exceeded);
  EXPECT_OK(client.write(ctx, "sent"));
  EXPECT_EQ(read_some(ctx, server), "sent");
}

GO_TEST(Conn, CloseWakesReadersAndWriters) {
  ConnPair pair = connect_pair(ctx);
  const std::string flood(overflowing_size, 'x');
  WaitGroup group;
  for (int i = 0; i < 2; ++i) {
    group.go([&] { EXPECT_FAILS(read_some(ctx, pair.server), Errc::closed); });
    group.go([&] { EXPECT_FAILS(pair.server.write(ctx, flood), Errc::closed); });
  }
  wait_until_others_park();
  std::jthread([&] { pair.server.close(); }).join();
  group.wait();
  EXPECT_FAILS(pair.server.write(ctx, "x"), Errc::closed);
}

GO_TEST(Conn, ClosingWithAReceivePendingTellsThePeer) {
  auto [client, server] = connect_pair(ctx);
  EXPECT_FAILS(read_some(ctx.with_timeout(1ms), server), Errc::deadline_exceeded);
  server.close();
  EXPECT_FAILS(read_some(ctx, client), Errc::eof);
}

GO_TEST(Conn, AWriteThatFailsPartWayEndsTheSendingSide) {
  ConnPair pair = connect_pair(ctx);
  const CancelContext limited = ctx.with_cancel();
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(pair.client.write(limited, std::string(overflowing_size, 'a')), Errc::canceled); });
  must(read_some(ctx, pair.server));
  limited.cancel();
  group.wait();
  EXPECT_FAILS(pair.client.write(ctx, "b"), Errc::closed);
  EXPECT_FALSE(must(read_to_end(ctx, pair.server)).contains('b'));
}

GO_TEST(Conn, ConcurrentWritesDoNotInterleave) {
  constexpr int writers = 8;
  constexpr int messages = 10;
  ConnPair pair = connect_pair(ctx);
  WaitGroup group;
  for (int id = 0; id < writers; ++id) {
    group.go([&, id] {
      const std::string line = std::string(std::size_t{7} << (2 * id), static_cast<char>('a' + id)) + "\n";
      for (int i = 0; i < messages; ++i) EXPECT_OK(pair.client.write(ctx, line));
    });
  }
  net::Reader reader(pair.server, {.max_line = 1 << 20});
  for (int i = 0; i < writers * messages; ++i) {
    const std::string line = must(reader.read_line(ctx));
    EXPECT_TRUE(line == std::string(std::size_t{7} << (2 * (line.front() - 'a')), line.front()));
  }
}

GO_TEST(Conn, AHalfClosedConnectionStillReceives) {
  auto [client, server] = connect_pair(ctx);
  EXPECT_OK(client.write(ctx, "question"));
  EXPECT_OK(client.close_write());
  EXPECT_EQ(read_to_end(ctx, server), "question");
  EXPECT_OK(server.write(ctx, "answer"));
  EXPECT_EQ(read_some(ctx, client), "answer");
}

GO_TEST(Conn, AResetIsAnErrorAndRaisesNoSignal) {
  auto [client, server] = connect_pair(ctx);
  reset(client);
  EXPECT_FAILS(read_some(ctx, server), std::errc::connection_reset);
  EXPECT_FAILS(server.write(ctx, "x"), std::errc::broken_pipe);
}

GO_TEST(Conn, APeerThatHalfClosesAndNeverReadsCostsNoCpu) {
  ConnPair pair = connect_pair(ctx);
  EXPECT_OK(pair.client.close_write());
  const std::string flood(overflowing_size, 'x');
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(pair.server.write(ctx, flood), Errc::closed); });
  wait_until_others_park();
  EXPECT_FALSE(spins_while_idle());
  pair.server.close();
}

GO_TEST(Conn, ASocketThatIsAlwaysReadyDoesNotStarveOthers) {
  ConnPair pair = connect_pair(ctx);
  std::atomic<bool> stop = false;
  WaitGroup group;
  group.go([&] {
    const std::string block(std::size_t{32} << 10, 'x');
    while (!stop) {
      must(pair.client.write(ctx, block));
      must(read_some(ctx, pair.server));
    }
  });
  EXPECT_OK(sleep(ctx, 5ms));
  stop = true;
}

TEST(Conn, OutlivesItsRuntimeAndLosesNothing) {
  ConnPair pair = Runtime().block_on([](const Context& ctx) {
    ConnPair made = connect_pair(ctx);
    EXPECT_FAILS(read_some(ctx.with_timeout(1ms), made.server), Errc::deadline_exceeded);
    return made;
  });
  EXPECT_THROW(std::ignore = pair.client.write(Context(), "x"), std::logic_error);
  Runtime().block_on([&](const Context& ctx) {
    WaitGroup group;
    group.go([&] { EXPECT_EQ(read_some(ctx, pair.server), "again"); });
    wait_until_others_park();
    EXPECT_OK(pair.client.write(ctx, "again"));
  });
}

}  // namespace
}  // namespace test
