#include <dunlin/detail/unique_fd.hpp>

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "core/internal/per_thread.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

GO_TEST(File, WholeFilesComeBackAsTheyWereWritten) {
  const TempFolder folder;
  for (const std::size_t size : {3'000'000U, 4096U, 1U, 0U}) {
    const std::string bytes = counted_bytes(size);
    EXPECT_OK(file::write(ctx, folder / "data", bytes));
    EXPECT_TRUE(file::read(ctx, folder / "data") == bytes);
    EXPECT_EQ(must(file::stat(ctx, folder / "data")).size, size);
  }
  EXPECT_THAT(must(file::read(ctx, "/proc/self/smaps")), HasSubstr("[stack]"));  // it says that it is empty
}

GO_TEST(File, AReadPastTheLimitIsRefused) {
  const TempFolder folder;
  folder.put("four", "1234");
  EXPECT_OK(file::read(ctx, folder / "four", {.max_size = 4}));
  EXPECT_FAILS(file::read(ctx, folder / "four", {.max_size = 3}), Errc::too_large);
  EXPECT_FAILS(file::read(ctx, "/dev/zero", {.max_size = 100'000}), Errc::too_large);
}

GO_TEST(File, ReadsAndWritesInSequenceAndAtOffsets) {
  const TempFolder folder;
  file::File data = must(file::open(ctx, folder / "data", {.read = true, .write = true, .exclusive = true}));
  EXPECT_OK(data.write(ctx, "one "));
  EXPECT_OK(data.write(ctx, "two three"));
  EXPECT_OK(data.write_at(ctx, 4, "TWO"));
  EXPECT_OK(data.truncate(ctx, 10));
  EXPECT_OK(data.sync(ctx));
  EXPECT_EQ(must(data.stat(ctx)).size, 10);

  std::string buffer(6, '.');
  EXPECT_EQ(data.read_at(ctx, 8, buffer), 2);
  EXPECT_FAILS(data.read_at(ctx, 10, buffer), Errc::eof);
  EXPECT_FAILS(data.read_at(ctx, UINT64_MAX, buffer), std::errc::invalid_argument);
  data.seek(0);
  EXPECT_EQ(data.read(ctx, buffer), 6);
  EXPECT_EQ(buffer, "one TW");
  EXPECT_EQ(data.read(ctx, buffer), 4);
  EXPECT_FAILS(data.read(ctx, buffer), Errc::eof);
  EXPECT_OK(data.close(ctx));
  EXPECT_FAILS(data.write(ctx, "x"), Errc::closed);

  EXPECT_OK(must(file::open(ctx, folder / "data", {.append = true})).write(ctx, "!"));
  EXPECT_EQ(file::read(ctx, folder / "data"), "one TWO th!");
  EXPECT_FAILS(file::open(ctx, folder / "data", {.write = true, .exclusive = true}), std::errc::file_exists);
}

GO_TEST(File, ListsRenamesAndRemoves) {
  const TempFolder folder;
  EXPECT_OK(file::create_directories(ctx, folder / "b/deep"));
  folder.put("c", "");
  fs::create_symlink("nowhere", folder / "link");
  EXPECT_OK(file::rename(ctx, folder / "c", folder / "a"));
  const auto is = [](const char* name, file::Type type) { return testing::FieldsAre(name, type); };
  EXPECT_THAT(
      must(file::list(ctx, folder.path())),
      ElementsAre(is("a", file::Type::regular), is("b", file::Type::directory), is("link", file::Type::symlink)));
  EXPECT_FAILS(file::remove(ctx, folder / "b"), std::errc::directory_not_empty);
  for (const char* name : {"a", "b/deep", "b", "link"}) EXPECT_OK(file::remove(ctx, folder / name));
  EXPECT_TRUE(must(file::list(ctx, folder.path())).empty());
}

GO_TEST(File, ErrorsNameTheOperationAndThePath) {
  EXPECT_EQ(message_of(file::read(ctx, "/no/such\nfile")), "open /no/such\\x0afile: No such file or directory");
  EXPECT_EQ(message_of(file::read(ctx, "/")), "read /: Is a directory");
  EXPECT_EQ(message_of(file::list(ctx, "/no/such")), "list /no/such: No such file or directory");
  EXPECT_EQ(message_of(file::rename(ctx, "/no/a", "/no/b")), "rename /no/a to /no/b: No such file or directory");
  EXPECT_EQ(message_of(file::stat(ctx.with_timeout(0s), "/")), "stat /: deadline exceeded");
  EXPECT_FAILS(file::read(ctx, std::string("/dev/null\0.txt", 14)), std::errc::invalid_argument);
}

GO_TEST(File, AFullDiskAndAShortWriteAreErrors) {
  EXPECT_EQ(message_of(file::write(ctx, "/dev/full", "x")), "write /dev/full: No space left on device");
  const TempFolder folder;
  folder.put("kept", "old");
  const SoftLimit limit(RLIMIT_FSIZE, 1000);
  EXPECT_FAILS(file::replace(ctx, folder / "kept", std::string(1001, 'x')), std::errc::file_too_large);
  EXPECT_EQ(file::read(ctx, folder / "kept"), "old");
  EXPECT_EQ(must(file::list(ctx, folder.path())).size(), 1);
}

GO_TEST(File, ReplaceIsAtomicAndKeepsPermissionsAndLinks) {
  const TempFolder folder;
  fs::create_symlink("real", folder / "link");
  EXPECT_OK(file::replace(ctx, folder / "link", std::string(50'000, 'a')));
  fs::permissions(folder / "real", fs::perms{0662});
  std::atomic<bool> stop = false;
  WaitGroup reader;
  reader.go([&] {
    for (; !stop; sleep(50us)) {
      const std::string seen = must(file::read(ctx, folder / "real"));
      ASSERT_TRUE(seen == std::string(50'000, seen[0]));
    }
  });
  for (char c = 'b'; c <= 'k'; ++c) EXPECT_OK(file::replace(ctx, folder / "link", std::string(50'000, c)));
  stop = true;
  EXPECT_TRUE(is_symlink(folder / "link"));
  EXPECT_EQ(must(file::stat(ctx, folder / "real")).permissions, fs::perms{0662});
  EXPECT_EQ(must(file::read(ctx, folder / "real"))[0], 'k');
}

GO_TEST(File, ACachedReadSkipsTheExtraThread) {
  // The program's own file is cached, and is seldom on tmpfs or an overlay, which may be unable to say so.
  const fs::path program = fs::canonical("/proc/self/exe");
  std::string magic(4, '\0');
  const detail::UniqueFd plain(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  const iovec target{magic.data(), magic.size()};
  if (preadv2(plain.get(), &target, 1, 0, RWF_NOWAIT) < 0 && errno == EOPNOTSUPP) {
    GTEST_SKIP() << "this file system cannot say what is cached";
  }
  const auto read_magic = [&] { must(must(file::open(ctx, program)).read_at(ctx, 0, magic)); };
  read_magic();
  const std::uint64_t hops = stats().blocking_calls;
  read_magic();
  EXPECT_EQ(magic, "\177ELF");
  EXPECT_EQ(stats().blocking_calls, hops);
}

GO_TEST(File, AReadOfAPipeThatTimedOutLosesNothing) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  file::File pipe = must(file::open(ctx, folder / "pipe", {.read = true, .write = true}));
  std::string buffer(4, '.');
  EXPECT_FAILS(pipe.read(ctx.with_timeout(2ms), buffer), Errc::deadline_exceeded);
  EXPECT_OK(pipe.write(ctx, "kept"));
  EXPECT_EQ(pipe.read(ctx, buffer), 4);
}

GO_TEST(File, AWaitIsOnAnExtraThreadAndEndsWithItsContext) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  {
    WaitGroup group;
    group.go([&] { EXPECT_EQ(file::read(ctx, folder / "pipe"), "through"); });
    wait_until_others_park();
    EXPECT_OK(file::write(ctx, folder / "pipe", "through"));
  }

  detail::UniqueFd reader(open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const std::string path = std::filesystem::canonical(folder / "pipe");
  EXPECT_EQ(descriptors_of(path), 1U);
  {
    file::File pipe = must(file::open(ctx, folder / "pipe", {.write = true}));
    const CancelContext patience = ctx.with_cancel();
    go([&, patience] {
      must(net::wait_readable(ctx, reader.get()));
      patience.cancel();
    });
    EXPECT_FAILS(pipe.write(patience, std::string(1 << 20, 'x')), Errc::canceled);
    EXPECT_FAILS(pipe.write(ctx, "after half a message"), Errc::closed);
  }
  reader = detail::UniqueFd();  // the abandoned write now fails, with no SIGPIPE, and closes its end
  wait_until([&] { return descriptors_of(path) == 0; });
}

GO_TEST(File, ATimeBeyondTheClockStaysInTheFuture) {
  const TempFolder folder;
  folder.put("late", "");
  constexpr timespec year_2300{.tv_sec = 10'413'792'000, .tv_nsec = 0};
  ASSERT_EQ(utimensat(AT_FDCWD, (folder / "late").c_str(), std::array{year_2300, year_2300}.data(), 0), 0);
  EXPECT_GT(must(file::stat(ctx, folder / "late")).modified, std::chrono::system_clock::now());
}

[[noreturn]] void replace_as_member_of(gid_t group, const fs::path& path) {
  constexpr uid_t stranger = 2'000'000;
  if (setgroups(1, &group) != 0 || setgid(stranger) != 0 || setuid(stranger) != 0) std::abort();
  _exit(run({.poller = Poller::epoll}, [&](const Context& ctx) { return file::replace(ctx, path, "new"); }));
}

void check_replace_by_another_user() {
  constexpr gid_t team = 2'000'001;
  const TempFolder folder;
  fs::permissions(folder.path(), fs::perms::all);
  for (const gid_t callers : {team, team + 1}) {
    const fs::path path = folder / std::to_string(callers);
    folder.put(path, "old");
    ASSERT_EQ(chown(path.c_str(), 0, team), 0);
    fs::permissions(path, fs::perms{0664});
    const pid_t child = fork();
    if (child == 0) replace_as_member_of(callers, path);
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    struct stat made{};
    ASSERT_EQ(::stat(path.c_str(), &made), 0);
    EXPECT_EQ(made.st_gid == team, callers == team);
    EXPECT_EQ(made.st_mode & ALLPERMS, callers == team ? 0664 : 0644);
  }
}

// In a new process, since one that has other threads must not fork.
TEST(FileUnit, ReplaceByAnotherUserKeepsTheGroupOrGivesNoOtherItsRights) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  EXPECT_EXIT((check_replace_by_another_user(), _exit(HasFailure() ? 1 : 0)), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace test
