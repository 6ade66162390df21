// Files. Whatever may wait for the disk runs on an extra M while the caller parks; what is cached is read on the spot.
//
// A call fails with the context's error when that ends. But a change to a regular file or a folder happens whole or not
// at all: once it has begun, the call waits for it and returns its result. So the context's error means that nothing
// has changed. An error's message names the operation and the path, and its code compares with `std::errc`.
#pragma once

#include <dunlin/core/context.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace dunlin::detail {
struct OpenFile;
}

namespace dunlin::file {

using Path = std::filesystem::path;
using Type = std::filesystem::file_type;
using Permissions = std::filesystem::perms;

struct Info {
  Type type = Type::none;
  std::uint64_t size = 0;
  std::chrono::system_clock::time_point modified = {};
  Permissions permissions = Permissions::none;
};

struct Entry {
  std::string name;
  Type type = Type::none;  // of the entry itself: a symbolic link is not followed
};

/// A file is opened for reading, unless one of `write` and `append` is set. Then it is also read only if `read` is.
struct OpenOptions {
  bool read = false;
  bool write = false;
  bool append = false;
  bool create = false;
  bool truncate = false;
  /// Create it, and fail with `std::errc::file_exists` if it is there.
  bool exclusive = false;
  /// Of a file that is created, before the umask.
  Permissions permissions = Permissions{0666};
};

/// An open file. It is move-only. Several goroutines may write to it at once, and use the calls that take an offset.
/// `read`, `seek`, `position` and `close` are for one goroutine at a time.
class File {
 public:
  /// A closed file.
  File() noexcept = default;
  File(File&& other) noexcept = default;
  File& operator=(File other) noexcept;

  /// Closes it. For a file that can be written that parks, and an error is logged; `close` returns it instead.
  ~File();

  /// At least one byte, or `Errc::eof`. It moves the position.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Fills `buffer`, or as much of it as the file has; `Errc::eof` if that is nothing.
  [[nodiscard]] Result<std::size_t> read_at(const Context& ctx, std::uint64_t offset, std::span<char> buffer) const;

  /// Writes everything, or fails. A regular file for which there is no room stays as it was. A write to a pipe or a
  /// device ends with its context; if that may have torn it, which takes more than 512 KiB, later writes fail.
  [[nodiscard]] Result<> write(const Context& ctx, std::string_view bytes);
  [[nodiscard]] Result<> write_at(const Context& ctx, std::uint64_t offset, std::string_view bytes) const;

  [[nodiscard]] Result<> truncate(const Context& ctx, std::uint64_t size) const;

  /// Returns once what has been written is on the disk.
  [[nodiscard]] Result<> sync(const Context& ctx) const;

  [[nodiscard]] Result<Info> stat(const Context& ctx) const;

  /// Some file systems report a failed write only here. Later calls fail with `Errc::closed`.
  [[nodiscard]] Result<> close(const Context& ctx);

  /// Where the next `read` or `write` begins.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }
  void seek(std::uint64_t position) noexcept { position_ = position; }

 private:
  friend struct detail::OpenFile;
  friend Result<File> open(const Context& ctx, const Path& path, const OpenOptions& options);

  std::shared_ptr<detail::OpenFile> open_;  // shared with the calls that were abandoned
  std::uint64_t position_ = 0;
};

[[nodiscard]] Result<File> open(const Context& ctx, const Path& path, const OpenOptions& options = {});

/// Opens it for writing, new or emptied.
[[nodiscard]] inline Result<File> create(const Context& ctx, const Path& path) {
  return open(ctx, path, {.write = true, .create = true, .truncate = true});
}

struct ReadOptions {
  /// A longer file gives `Errc::too_large`.
  std::size_t max_size = std::size_t{1} << 30;
};

/// The whole file.
[[nodiscard]] Result<std::string> read(const Context& ctx, const Path& path, const ReadOptions& options = {});

/// Makes `bytes` the whole file, in place. If the context ends or there is no room, the file stays as it was.
[[nodiscard]] Result<> write(const Context& ctx, const Path& path, std::string_view bytes);

/// The same, so that a reader or a crash sees all of the old file or all of the new. It returns once the new one is on
/// the disk. The permissions are kept, the owner and the group too if the caller may set them, and a symbolic link is
/// followed.
[[nodiscard]] Result<> replace(const Context& ctx, const Path& path, std::string_view bytes);

/// It follows symbolic links.
[[nodiscard]] Result<Info> stat(const Context& ctx, const Path& path);

/// Sorted by name, without "." and "..".
[[nodiscard]] Result<std::vector<Entry>> list(const Context& ctx, const Path& folder);

/// Whatever is at `to` is replaced.
[[nodiscard]] Result<> rename(const Context& ctx, const Path& from, const Path& to);

/// A file, a link or an empty folder.
[[nodiscard]] Result<> remove(const Context& ctx, const Path& path);

/// With the folders above it. It is no error if it is there.
[[nodiscard]] Result<> create_directories(const Context& ctx, const Path& folder);

}  // namespace dunlin::file
