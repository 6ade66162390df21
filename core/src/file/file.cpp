// An open file.
//
// A change to a regular file is never abandoned once it has begun. A read may be, and so may a write to a pipe or a
// device, which can wait for ever. For those an extra M never touches the caller's memory: bytes go through a buffer
// that the call owns, a piece at a time. And the position is kept here, so a read that was abandoned does not move it.
#include <dunlin/core/go.hpp>
#include <dunlin/detail/socket.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <fcntl.h>
#include <sys/uio.h>

#include "core/internal/log.hpp"
#include "file/disk_call.hpp"
#include "file/open_file.hpp"
#include "sched/machine.hpp"

namespace dunlin::file {
namespace {

using detail::disk_call;
using detail::disk_change;
using detail::file_error;
using detail::FileChange;
using detail::no_offset;
using detail::OpenFile;
using detail::system_call;
using detail::without_value;
using Shared = std::shared_ptr<OpenFile>;

/// Copying this much takes a P some tens of microseconds.
constexpr std::size_t largest_piece = std::size_t{512} << 10;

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
    return fail(std::errc::invalid_argument,
                "the options create, truncate and exclusive need write or append to be set too");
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
  const struct stat status = DUNLIN_TRY(detail::status_of_descriptor(fd.get()));
  return std::make_shared<OpenFile>(std::move(fd), path.native(), flags, seekable, status);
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

/// For a pipe or a device. A piece that was abandoned is still written whole, so only a write of several can be torn.
Result<> write_pieces(const Context& ctx, const Shared& file, off_t offset, std::string_view bytes) {
  const auto torn = [&] {
    return file_error("write", file->path,
                      {Errc::closed, "an earlier write was cut short by its context, so no more can be written"});
  };
  if (file->has_half_a_write) return torn();
  // An abandoned piece keeps the turn. So later writes wait without a thread each, and stay in order.
  const Result<> taken = file->write_turn.acquire(ctx);
  if (!taken) return file_error("write", file->path, taken.error());
  const std::shared_ptr<OpenFile> turn(file.get(), [file](OpenFile* held) { held->write_turn.release(); });
  if (file->has_half_a_write) return torn();

  const bool is_one_piece = bytes.size() <= largest_piece;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, largest_piece);
    const Result<> written = disk_call(ctx, "write", file->path, [turn, offset, owned = std::string(piece)] {
      std::string_view rest = owned;
      return FileChange(turn->fd.get(), turn->id).pour(offset, rest);
    });
    if (!written && !is_one_piece && ctx.done()) file->has_half_a_write = true;
    DUNLIN_TRY(written);
    bytes.remove_prefix(piece.size());
    if (offset != no_offset) offset += static_cast<off_t>(piece.size());
  }
  return {};
}

/// Calls `fn` with the right to change the file.
template <class F>
Result<> change(const Context& ctx, std::string_view operation, const Shared& file, F fn) {
  return disk_change(ctx, operation, file->path, [&] { return fn(FileChange(file->fd.get(), file->id)); });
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
  if ((*flags & (O_CREAT | O_TRUNC)) != 0) {
    file.open_ = DUNLIN_TRY(disk_change(ctx, "open", path, [&] {
      return detail::is_special(path) ? Result<Shared>() : open_now(path, *flags, options.permissions);
    }));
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
  DUNLIN_TRY(check_open(open_));
  const auto write_by = [&](const auto& write_from) -> Result<> {
    if (open_->appends || !open_->seekable) return write_from(no_offset);
    if (!std::in_range<off_t>(position_)) return fail(std::errc::invalid_argument);
    DUNLIN_TRY(write_from(static_cast<off_t>(position_)));
    position_ += bytes.size();
    return {};
  };
  if (!open_->regular) return write_by([&](off_t offset) { return write_pieces(ctx, open_, offset, bytes); });
  // The position is read and moved under the file's lock, so that concurrent writes follow each other.
  return change(ctx, "write", open_, [&](const FileChange& file) {
    return write_by([&](off_t offset) { return file.write(offset, bytes); });
  });
}

Result<> File::write_at(const Context& ctx, std::uint64_t offset, std::string_view bytes) const {
  const off_t start = DUNLIN_TRY(to_offset(offset, "write", open_));
  // Linux would ignore the offset.
  if (open_->appends)
    return file_error("write", open_->path,
                      {std::errc::invalid_argument, "the file was opened to append; use write, not write_at"});
  if (!open_->regular) return write_pieces(ctx, open_, start, bytes);
  return change(ctx, "write", open_, [&](const FileChange& file) { return file.write(start, bytes); });
}

Result<> File::truncate(const Context& ctx, std::uint64_t size) const {
  const off_t length = DUNLIN_TRY(to_offset(size, "truncate", open_));
  if (!open_->regular) return file_error("truncate", open_->path, std::errc::invalid_argument);
  return change(ctx, "truncate", open_, [&](const FileChange& file) { return file.truncate(length); });
}

// The kernel reports a failed write-back only once, so a sync that was abandoned could take the report with it.
Result<> File::sync(const Context& ctx) const {
  DUNLIN_TRY(check_open(open_));
  return disk_change(ctx, "sync", open_->path,
                     [&] { return without_value(system_call([&] { return fsync(open_->fd.get()); })); });
}

Result<Info> File::stat(const Context& ctx) const {
  DUNLIN_TRY(check_open(open_));
  return disk_call(ctx, "stat", open_->path, [file = open_]() -> Result<Info> {
    return detail::to_info(DUNLIN_TRY(detail::status_of_descriptor(file->fd.get())));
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
  // A regular file's writes have been made, and the caller must hear whether they held.
  const Context patience = file->regular ? Context() : ctx;
  return disk_call(patience, "close", path, [file = std::move(file)] { return detail::close_file(file->fd); });
}

}  // namespace dunlin::file
