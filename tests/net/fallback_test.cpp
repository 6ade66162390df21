#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstddef>

#include "core/internal/file_serving.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

/// Makes a system call fail as a sandbox does. Docker's default profile gives EPERM.
void forbid(unsigned system_call, unsigned error = EPERM) {
  std::array<sock_filter, 4> rules = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{.len = rules.size(), .filter = rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    std::abort();
}

/// Locked memory is counted by user, so each process becomes a different one.
void become_ordinary_user(rlim_t locked_bytes) {
  constexpr uid_t unused_ids = 2'000'000;
  const rlimit limit{.rlim_cur = locked_bytes, .rlim_max = locked_bytes};
  if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0) std::abort();
  if (geteuid() == 0 && setuid(unused_ids + static_cast<uid_t>(getpid())) != 0) std::abort();
}

/// Has more sockets talk at once than a small ring has entries, names the poller, and exits.
[[noreturn]] void talk_and_exit(const Options& options) {
  unsetenv("DUNLIN_POLLER");  // NOLINT(concurrency-mt-unsafe): there is one thread yet
  _exit(run(options, [](const Context& ctx) {
    WaitGroup group;
    for (unsigned id = 0; id < 200; ++id) {
      group.go([&ctx, id] {
        auto [client, server] = connect_pair(ctx);
        const std::string bytes = counted_bytes(100, id);
        must(client.write(ctx, bytes));
        if (read_some(ctx, server) != bytes) std::abort();
      });
    }
    group.wait();
    fmt::print(stderr, "talked on {}", to_string(stats().poller));
  }));
}

TEST(FallbackUnit, AutoUsesEpollWhenSeccompRefusesIoUring) {
  SKIP_WITHOUT_IO_URING();
  for (const unsigned system_call : {unsigned{SYS_io_uring_setup}, unsigned{SYS_io_uring_enter}}) {
    EXPECT_EXIT((forbid(system_call), talk_and_exit({})), testing::ExitedWithCode(0),
                "^dunlin: io_uring is unavailable [^\n]*seccomp[^\n]*; using epoll\n.*talked on epoll");
  }
}

TEST(FallbackUnit, APollerThatIsNamedIsNotReplaced) {
  EXPECT_EXIT((forbid(SYS_io_uring_setup), talk_and_exit({.poller = Poller::io_uring})), testing::ExitedWithCode(1),
              "io_uring is unavailable");
}

TEST(FallbackUnit, AnOrdinaryUserWithLittleLockedMemoryGetsSmallRings) {
  SKIP_WITHOUT_IO_URING();
  // Without root there is no fresh user to become, and the rings of other tests count against the limit.
  const char* outcome = geteuid() == 0 ? "talked on io_uring" : "talked on";
  EXPECT_EXIT((become_ordinary_user(64 << 10), talk_and_exit({.procs = 2})), testing::ExitedWithCode(0), outcome);
}

TEST(FallbackUnit, AnOrdinaryUserWithAlmostNoLockedMemoryStillRuns) {
  EXPECT_EXIT((become_ordinary_user(4 << 10), talk_and_exit({.procs = 8})), testing::ExitedWithCode(0), "talked on");
}

[[noreturn]] void open_without_openat2() {
  forbid(SYS_openat2, ENOSYS);
  _exit(run([](const Context& ctx) -> Result<> {
    DUNLIN_TRY(detail::open_beneath(ctx, "/proc/self", "status"));
    return {};
  }));
}

TEST(FallbackUnit, ASandboxWithoutOpenat2IsNamed) {
  EXPECT_EXIT(open_without_openat2(), testing::ExitedWithCode(1), "openat2 system call is unavailable");
}

}  // namespace
}  // namespace test
