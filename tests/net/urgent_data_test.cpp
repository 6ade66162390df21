#include <linux/filter.h>
#include <sys/socket.h>

#include <fstream>

#include "net/internal/conn_access.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

std::size_t kernel_workers() {
  std::size_t count = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    count += name.starts_with("iou-wrk") ? 1U : 0U;
  }
  return count;
}

/// Loses every segment but one that begins with the urgent byte.
ssize_t lose_ordinary_segments(int fd) {
  constexpr unsigned urgent_pointer = 18;
  std::array<sock_filter, 4> rules = {{
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, urgent_pointer),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 1, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  const sock_fprog program{.len = rules.size(), .filter = rules.data()};
  return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

GO_TEST(Conn, UrgentDataBehindAGapDoesNotCostAThreadEach, .procs = 1) {
  std::vector<ConnPair> pairs(300);
  for (ConnPair& pair : pairs) {
    pair = connect_pair(ctx);
    const auto filtered =
        net::detail::ConnAccess::socket(pair.server).control([](int fd) { return lose_ordinary_segments(fd); });
    if (geteuid() != 0 && error_of(filtered) == std::errc::operation_not_permitted) {
      GTEST_SKIP() << "this kernel lets only root filter a TCP socket";
    }
    must(filtered);
    must(pair.client.write(ctx, "a"));
    must(net::detail::ConnAccess::socket(pair.client).control([](int fd) { return send(fd, "!", 1, MSG_OOB); }));
    EXPECT_FAILS(read_some(ctx.with_timeout(1ms), pair.server), Errc::deadline_exceeded);
  }
  EXPECT_LT(kernel_workers(), pairs.size() * 2 / 3);

  ConnPair sound = connect_pair(ctx);
  must(sound.client.write(ctx, "hello"));
  EXPECT_EQ(must(read_some(ctx, sound.server)), "hello");
}

}  // namespace
}  // namespace test
