// An open file.
//
// A call may be abandoned, so an extra M never touches the caller's memory: bytes go through a buffer that the call
// owns, a piece at a time. And the position is kept here, so a read that was abandoned does not move it.

#include <fcntl.h>
#include <sys/uio.h>

#include <dunlin/core/go.hpp>
#include <dunlin/detail/log.hpp>
#include <dunlin/detail/socket.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include "base/signals.hpp"
#include "file/disk_call.hpp"
#include "file/open_file.hpp"
#include "sched/machine.hpp"

namespace dunlin::file {
namespace {

using detail::disk_call;
using detail::file_error;
using detail::OpenFile;
using detail::system_call;
using detail::without_value;
using Shared = std::shared_ptr<OpenFile>;

/// Copying this much takes a P some tens of microseconds.
constexpr std::size_t largest_piece = std::size_t{512} << 10;

/// For preadv2 and pwritev2: wherever the kernel is.
constexpr off_t no_offset = -1;

Result<> check_open(const Shared& file) {
  return file ? Result<>() : fail(Errc::closed, "the file is closed");
}

Result<off_t> to_offset(std::uint64_t offset, std::string_view operation, const Shared& file) {
  DUNLIN_TRY(check_open(file));
  if (!std::in_range<off_t>(offset)) return file_error(operation, file->path, std::errc::invalid_argument);
  return static_cast<off_t>(offset);
}

Result<int> flags_of(const OpenOptions& options) {
  const bool writes = options.write || options.append;
  if (!writes && (options.create || options.truncate || options.exclusive)) {
    return fail(std::errc::invalid_argument, "create, truncate and exclusive need write or append");
  }
  int flags = O_CLOEXEC | O_NOCTTY;
  if (writes) flags |= options.read ? O_RDWR : O_WRONLY;
  if (options.append) flags |= O_APPEND;
  if (options.create) flags |= O_CREAT;
  if (options.truncate) flags |= O_TRUNC;
  if (options.exclusive) flags |= O_CREAT | O_EXCL;
  return flags;
}

Result<Shared> open_now(const Path& path, int flags, Permissions permissions) {
  detail::UniqueFd fd(static_cast<int>(
      DUNLIN_TRY(system_call([&] { return ::open(path.c_str(), flags, static_cast<mode_t>(permissions)); }))));
  const bool seekable = lseek(fd.get(), 0, SEEK_CUR) >= 0;
  return std::make_shared<OpenFile>(std::move(fd), path, flags, seekable);
}

bool is_at_end(const OpenFile& file, off_t offset) noexcept {
  struct stat status{};
  return fstat(file.fd.get(), &status) == 0 && offset >= status.st_size;
}

/// Zero at the end of the file.
Result<std::size_t> read_piece(const Context& ctx, const Shared& file, off_t offset, std::span<char> buffer) {
  const iovec direct{buffer.data(), std::min(buffer.size(), largest_piece)};
  const ssize_t count = ctx.done() ? -1 : preadv2(file->fd.get(), &direct, 1, offset, RWF_NOWAIT);
  if (count == static_cast<ssize_t>(largest_piece)) yield();
  // Linux 5.9 and 5.10 can also give zero for bytes that are not cached.
  if (count > 0 || (count == 0 && is_at_end(*file, offset))) return count;

  // What is taken from a pipe cannot be read again, so it is the wait that may be abandoned, and not the read.
  if (offset == no_offset && detail::Machine::current() != nullptr) {
    const Result<> readable = detail::wait_for_descriptor(ctx, file->fd.get(), detail::Direction::in);
    if (!readable) return file_error("read", file->path, readable.error());
  }
  const auto read_from_disk = [file, offset, size = direct.iov_len]() -> Result<std::string> {
    std::string piece(size, '\0');
    const iovec target{piece.data(), size};
    piece.resize(DUNLIN_TRY(system_call([&] { return preadv2(file->fd.get(), &target, 1, offset, 0); })));
    return piece;
  };
  const std::string piece =
      DUNLIN_TRY(disk_call(offset == no_offset ? Context() : ctx, "read", file->path, read_from_disk));
  return piece.copy(buffer.data(), buffer.size());
}

enum class Part : bool { first, later };

/// Runs a call that changes the file. A context that has ended spoils nothing, unless the change is half made.
template <class F>
Result<> change(const Context& ctx, std::string_view operation, const Shared& file, F fn, Part part = Part::first) {
  DUNLIN_TRY(check_open(file));
  if (file->write_abandoned) return file_error(operation, file->path, {Errc::closed, "an earlier call was cut short"});
  if (const Result<> live = ctx.check(); !live && part == Part::first)
    return file_error(operation, file->path, live.error());
  Result<> result = disk_call(ctx, operation, file->path, [file, fn = std::move(fn)] {
    const detail::QuietWrites quiet;
    return fn(file->fd.get());
  });
  if (!result && ctx.done()) file->write_abandoned = true;
  return result;
}

Result<> write_fully(int fd, off_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const iovec source{const_cast<char*>(bytes.data()), bytes.size()};
    const std::size_t count = DUNLIN_TRY(system_call([&] { return pwritev2(fd, &source, 1, offset, 0); }));
    if (count == 0) return fail(std::errc::io_error, "the device took no bytes");
    bytes.remove_prefix(count);
    if (offset != no_offset) offset += static_cast<off_t>(count);
  }
  return {};
}

Result<> write_pieces(const Context& ctx, const Shared& file, off_t offset, std::string_view bytes) {
  for (Part part = Part::first; part == Part::first || !bytes.empty(); part = Part::later) {
    const std::string_view piece = bytes.substr(0, largest_piece);
    auto write_piece = [offset, owned = std::string(piece)](int fd) { return write_fully(fd, offset, owned); };
    DUNLIN_TRY(change(ctx, "write", file, std::move(write_piece), part));
    bytes.remove_prefix(piece.size());
    if (offset != no_offset) offset += static_cast<off_t>(piece.size());
  }
  return {};
}

}  // namespace

Result<File> open(const Context& ctx, const Path& path, const OpenOptions& options) {
  const Result<int> flags = flags_of(options);
  if (!flags) return file_error("open", path, flags.error());
  File file;
  if ((*flags & O_ACCMODE) == O_RDONLY && !ctx.done() &&
      detail::cached_info(path).value_or(Info()).type == Type::regular) {
    file.open_ = open_now(path, *flags, {}).value_or(nullptr);
  }
  if (file.open_) return file;
  const auto open_on_disk = [path, flags, options] { return open_now(path, *flags, options.permissions); };
  file.open_ = DUNLIN_TRY(disk_call(ctx, "open", path, open_on_disk));
  return file;
}

File& File::operator=(File other) noexcept {
  std::swap(open_, other.open_);
  std::swap(position_, other.position_);
  return *this;
}

File::~File() {
  if (!open_) return;
  if (const Result<> closed = close(Context()); !closed) detail::log_line(closed.error().message());
}

Result<std::size_t> File::read(const Context& ctx, std::span<char> buffer) {
  const off_t offset = DUNLIN_TRY(to_offset(position_, "read", open_));
  if (buffer.empty()) return 0;
  const std::size_t count = DUNLIN_TRY(read_piece(ctx, open_, open_->seekable ? offset : no_offset, buffer));
  if (count == 0) return fail(Errc::eof);
  position_ += count;
  return count;
}

Result<std::size_t> File::read_at(const Context& ctx, std::uint64_t offset, std::span<char> buffer) const {
  const off_t start = DUNLIN_TRY(to_offset(offset, "read", open_));
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const std::size_t count =
        DUNLIN_TRY(read_piece(ctx, open_, start + static_cast<off_t>(filled), buffer.subspan(filled)));
    if (count == 0 && filled == 0) return fail(Errc::eof);
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

Result<> File::write(const Context& ctx, std::string_view bytes) {
  const off_t offset = DUNLIN_TRY(to_offset(position_, "write", open_));
  DUNLIN_TRY(write_pieces(ctx, open_, open_->seekable && !open_->appends ? offset : no_offset, bytes));
  if (!open_->appends) position_ += bytes.size();
  return {};
}

Result<> File::write_at(const Context& ctx, std::uint64_t offset, std::string_view bytes) const {
  const off_t start = DUNLIN_TRY(to_offset(offset, "write", open_));
  // Linux would ignore the offset.
  if (open_->appends)
    return file_error("write", open_->path, {std::errc::invalid_argument, "the file was opened to append"});
  return write_pieces(ctx, open_, start, bytes);
}

Result<> File::truncate(const Context& ctx, std::uint64_t size) const {
  const off_t length = DUNLIN_TRY(to_offset(size, "truncate", open_));
  return change(ctx, "truncate", open_,
                [length](int fd) { return without_value(system_call([&] { return ftruncate(fd, length); })); });
}

Result<> File::sync(const Context& ctx) const {
  return change(ctx, "sync", open_, [](int fd) { return without_value(system_call([&] { return fsync(fd); })); });
}

Result<Info> File::stat(const Context& ctx) const {
  DUNLIN_TRY(check_open(open_));
  return disk_call(ctx, "stat", open_->path, [file = open_]() -> Result<Info> {
    struct stat status{};
    DUNLIN_TRY(system_call([&] { return fstat(file->fd.get(), &status); }));
    return detail::to_info(status);
  });
}

Result<> File::close(const Context& ctx) {
  DUNLIN_TRY(check_open(open_));
  Shared file = std::move(open_);
  // If a call was abandoned, it closes the file when it ends.
  if (!file->writable || file.use_count() != 1) return {};
  // Reading the count orders nothing. Dropping a reference puts what follows after a call that has just ended.
  Shared(file).reset();
  const Path path = file->path;
  return disk_call(ctx, "close", path, [file = std::move(file)]() -> Result<> {
    // The descriptor is gone whatever this returns, so it is not tried again.
    if (::close(file->fd.release()) == 0 || errno == EINTR) return {};
    return fail(detail::system_error(errno));
  });
}

}  // namespace dunlin::file
