#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

GO_TEST(Copy, GoesFromAFileThroughAConnectionIntoAString) {
  const TempFolder folder;
  const std::string bytes = counted_bytes(1'000'000);
  folder.put("source", bytes);
  auto [near, far] = connect_pair(ctx);
  Future<std::string> received =
      async(ctx, [&conn = far](const Context& own) { return read_all(own, conn, {.max_size = 1'000'000}); });
  EXPECT_EQ(copy(ctx, must(file::open(ctx, folder / "source")), near), bytes.size());
  near.close();
  EXPECT_TRUE(must(received.wait()) == bytes);
}

GO_TEST(Copy, FailsPastTheLimitAndWhenThePeerAborts) {
  auto [near, far] = connect_pair(ctx);
  must(near.write(ctx, "four"));
  EXPECT_FAILS(read_all(ctx, far, {.max_size = 3}), Errc::too_large);
  near.abort();
  EXPECT_FAILS(read_all(ctx, far), std::errc::connection_reset);
}

}  // namespace
}  // namespace test
