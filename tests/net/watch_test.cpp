#include <dunlin/detail/unique_fd.hpp>

#include <sys/socket.h>

#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

GO_TEST(Watch, ReportsAgainAndAgainWithOneDescriptor) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), 0);
  const detail::UniqueFd own(ends[0]);
  const detail::UniqueFd peer(ends[1]);
  net::Watch watch = must(net::Watch::of(own.get()));
  const std::size_t sockets = descriptors_of("socket:");
  EXPECT_OK(watch.wait_writable(ctx));

  for (int round = 0; round < 3; ++round) {
    Future<> readable = async(ctx, [&](const Context& limit) { return watch.wait_readable(limit); });
    wait_until_others_park();
    EXPECT_EQ(descriptors_of("socket:"), sockets);
    ASSERT_EQ(::write(peer.get(), "ab", 2), 2);
    EXPECT_OK(readable.wait());
    char byte = 0;
    ASSERT_EQ(::read(own.get(), &byte, 1), 1);
    EXPECT_OK(watch.wait_readable(ctx));  // for the byte that is left, of which no new event tells
    ASSERT_EQ(::read(own.get(), &byte, 1), 1);
    EXPECT_FAILS(watch.wait_readable(ctx.with_timeout(1ms)), Errc::deadline_exceeded);
    EXPECT_FALSE(watch.is_readable());
    ASSERT_EQ(::write(peer.get(), "c", 1), 1);
    EXPECT_TRUE(round == 0 || watch.is_readable());
    EXPECT_OK(watch.wait_readable(ctx));
    ASSERT_EQ(::read(own.get(), &byte, 1), 1);
  }

  Future<> ended = async(ctx, [&](const Context& limit) { return watch.wait_readable(limit); });
  watch.close();
  EXPECT_FAILS(ended.wait(), Errc::closed);
  EXPECT_EQ(::write(own.get(), "a", 1), 1);
  EXPECT_FAILS(net::Watch::of(-1), std::errc::bad_file_descriptor);
}

}  // namespace
}  // namespace test
