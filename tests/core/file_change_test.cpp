#include <dunlin/detail/unique_fd.hpp>

// A change to a regular file happens whole or not at all.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "support/hazards.hpp"
#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(FileChange, OneThatItsContextEndsIsWholeOrAbsent) {
  const TempFolder folder;
  const std::string old(1000, 'o');
  const std::string fresh(4 << 20, 'n');
  for (Duration patience = 0us; patience < 5ms; patience += 10us + patience / 3) {
    folder.put("data", old);
    const Result<> written = file::write(ctx.with_timeout(patience), folder / "data", fresh);
    EXPECT_TRUE(file::read(ctx, folder / "data") == (written ? fresh : old)) << message_of(written);

    folder.put("data", old);
    const bool is_emptied = file::create(ctx.with_timeout(patience), folder / "data").has_value();
    EXPECT_EQ(must(file::stat(ctx, folder / "data")).size == 0, is_emptied);

    const bool is_removed = file::remove(ctx.with_timeout(patience), folder / "data").has_value();
    EXPECT_EQ(!exists(folder / "data"), is_removed);
  }
}

GO_TEST(FileChange, OneThatWaitsForAThreadEndsWithItsContextAndSpoilsNothing, .max_blocking_threads = 1) {
  const TempFolder folder;
  file::File log = must(file::open(ctx, folder / "log", {.append = true, .create = true}));
  {
    ThreadGate gate;
    WaitGroup group;
    group.go([&] { blocking([&] { gate.pass(); }); });
    gate.await_arrivals(1);
    EXPECT_FAILS(log.write(ctx.with_timeout(1ms), "lost"), Errc::deadline_exceeded);
    EXPECT_FAILS(log.sync(ctx.with_timeout(1ms)), Errc::deadline_exceeded);
    gate.open();
  }
  EXPECT_OK(log.write(ctx, "kept"));
  EXPECT_OK(log.close(ctx.with_timeout(0s)));
  EXPECT_EQ(file::read(ctx, folder / "log"), "kept");
}

GO_TEST(FileChange, OneForWhichThereIsNoRoomLeavesTheFileAsItWas) {
  const TempFolder folder;
  folder.put("data", "old");
  file::File appending = must(file::open(ctx, folder / "data", {.append = true}));
  file::File in_place = must(file::open(ctx, folder / "data", {.write = true}));
  const std::string too_much(1001, 'x');
  folder.put("long", std::string(2000, 'o'));
  const SoftLimit limit(RLIMIT_FSIZE, 1000);
  EXPECT_FAILS(file::write(ctx, folder / "long", too_much), std::errc::file_too_large);
  EXPECT_EQ(file::read(ctx, folder / "long"), std::string(2000, 'o'));

  EXPECT_FAILS(appending.write(ctx, too_much), std::errc::file_too_large);
  EXPECT_FAILS(in_place.write(ctx, too_much), std::errc::file_too_large);
  EXPECT_FAILS(in_place.write_at(ctx, 10, too_much), std::errc::file_too_large);
  EXPECT_FAILS(file::write(ctx, folder / "data", too_much), std::errc::file_too_large);
  EXPECT_FAILS(file::write(ctx, folder / "new", too_much), std::errc::file_too_large);
  EXPECT_EQ(file::read(ctx, folder / "data"), "old");
  EXPECT_FALSE(exists(folder / "new"));
}

GO_TEST(FileChange, ThoseThatComeTogetherDoNotMix) {
  constexpr std::size_t writers = 8;
  constexpr std::size_t size = 1 << 20;
  const TempFolder folder;
  file::File appending = must(file::open(ctx, folder / "appended", {.append = true, .create = true}));
  file::File in_sequence = must(file::create(ctx, folder / "sequence"));
  WaitGroup group;
  for (std::size_t i = 0; i < writers; ++i) {
    group.go([&, i] {
      const auto letter = static_cast<char>('a' + i);
      EXPECT_OK(appending.write(ctx, std::string(size, letter)));
      EXPECT_OK(in_sequence.write(ctx, std::string(size, letter)));
      EXPECT_OK(file::write(ctx, folder / "whole", std::string(size + i, letter)));
    });
  }
  group.wait();

  for (const char* name : {"appended", "sequence"}) {
    const std::string bytes = must(file::read(ctx, folder / name));
    ASSERT_EQ(bytes.size(), writers * size);
    for (std::size_t at = 0; at < bytes.size(); at += size) {
      EXPECT_TRUE(bytes.substr(at, size) == std::string(size, bytes[at])) << name;
    }
  }
  const std::string whole = must(file::read(ctx, folder / "whole"));
  EXPECT_TRUE(whole == std::string(size + static_cast<std::size_t>(whole[0] - 'a'), whole[0]));
}

GO_TEST(FileChange, WritesThatGiveUpOnAFullPipeHoldOneThreadAndSpoilNothing) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  file::File writer = must(file::open(ctx, folder / "pipe", {.read = true, .write = true}));
  file::File reader = must(file::open(ctx, folder / "pipe"));
  // A pipe holds 16 pages unless it is told otherwise, and a page may be 64 KiB.
  const detail::UniqueFd same(open((folder / "pipe").c_str(), O_RDWR | O_CLOEXEC));
  ASSERT_EQ(fcntl(same.get(), F_SETPIPE_SZ, 64 << 10), 64 << 10);
  std::string filling(256 << 10, 'x');
  const CancelContext impatient = ctx.with_cancel();
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(writer.write(impatient, std::string(filling)), Errc::canceled); });
  std::array<char, 1> first{};
  EXPECT_OK(reader.read(ctx, first));
  impatient.cancel();
  group.wait();

  const std::size_t threads = stats().blocking_threads;
  for (int i = 0; i < 20; ++i) EXPECT_FAILS(writer.write(ctx.with_timeout(1ms), "lost"), Errc::deadline_exceeded);
  EXPECT_LE(stats().blocking_threads, threads);

  group.go([&] { EXPECT_OK(writer.write(ctx, "!")); });
  for (std::size_t taken = 0; taken < filling.size();)
    taken += must(reader.read(ctx, std::span(filling).subspan(taken)));
  EXPECT_EQ(filling.find_first_not_of('x'), filling.size() - 1);
}

}  // namespace
}  // namespace test
