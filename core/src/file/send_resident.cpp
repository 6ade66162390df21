// sendfile has no flag that forbids a wait for the disk, so mincore is asked first. (cachestat is cheaper, but counts
// pages that are still being read.)
#include <dunlin/core/defer.hpp>

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/signals.hpp"
#include "core/internal/file_serving.hpp"
#include "core/internal/kernel.hpp"
#include "core/internal/per_thread.hpp"
#include "file/open_file.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t most_bytes_asked = std::size_t{1} << 20;
constexpr std::size_t smallest_page = 4096;

/// How many bytes from `offset` on are in memory, up to `size`.
std::size_t resident_prefix(int fd, std::uint64_t offset, std::size_t size) noexcept {
  const auto cache_page = static_cast<std::size_t>(getpagesize());
  const std::size_t skipped = offset % cache_page;
  const std::size_t length = std::min(skipped + size, most_bytes_asked + cache_page);
  void* view = mmap(nullptr, length, PROT_NONE, MAP_SHARED, fd, static_cast<off_t>(offset - skipped));
  if (view == MAP_FAILED) return 0;
  const Defer unmap([&] { munmap(view, length); });
  std::array<unsigned char, most_bytes_asked / smallest_page + 1> pages{};
  if (mincore(view, length, pages.data()) != 0) return 0;
  const auto missing = std::ranges::find_if(pages, [](unsigned char page) { return (page & 1) == 0; });
  const std::size_t resident = std::min(length, static_cast<std::size_t>(missing - pages.begin()) * cache_page);
  return resident - std::min(resident, skipped);
}

/// To a process that neither owns a file nor may write it, the kernel says that every page is resident: even one that
/// is far past the end.
bool kernel_tells_the_truth(int fd) noexcept {
  constexpr std::uint64_t past_any_end = std::uint64_t{1} << 60;
  return resident_prefix(fd, past_any_end, 1) == 0;
}

DUNLIN_PER_THREAD ssize_t send_prefix(int socket, int fd, std::uint64_t offset, std::size_t size) noexcept {
  const std::size_t count = resident_prefix(fd, offset, size);
  if (count == 0) return 0;
  auto position = static_cast<off_t>(offset);
  int error = 0;
  ssize_t sent = 0;
  {
    const QuietWrites quiet;  // sendfile has no MSG_NOSIGNAL
    sent = kernel.sendfile(socket, fd, &position, count);
    error = errno;
  }
  errno = error;
  return sent < 0 && error == EINVAL ? 0 : sent;  // not every file system can do it
}

}  // namespace

Result<std::size_t> send_resident(const Context& ctx, Socket& socket, const file::File& file, std::uint64_t offset,
                                  std::size_t size, Duration patience) {
  const OpenFile* open = OpenFile::of(file);
  if (open == nullptr || !kernel_tells_the_truth(open->fd.get())) return 0;
  std::size_t sent = 0;
  while (sent < size) {
    const auto send = [&](int fd) { return send_prefix(fd, open->fd.get(), offset + sent, size - sent); };
    const Result<std::size_t> count = socket.retry(ctx.with_timeout(patience), Direction::out, send);
    // The kernel reports room only when a third of its buffer is free. The caller's plain write tells slow from stuck.
    const bool is_slow = !count && count.error() == Errc::deadline_exceeded && !ctx.done();
    if (is_slow || DUNLIN_TRY(count) == 0) break;
    sent += *count;
  }
  return sent;
}

}  // namespace dunlin::detail
