/// @file
/// Reading and writing files without holding up other goroutines.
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

/// Reading and writing files without holding up other goroutines.
///
/// ```cpp
/// const std::string text = DUNLIN_TRY(file::read(ctx, "app.conf"));
/// DUNLIN_TRY(file::replace(ctx, "app.conf.bak", text));
/// ```
///
/// Every call here that takes a Context may wait. Work that may need the disk runs on an extra thread while the calling
/// goroutine waits. Data that the kernel has cached is read directly.
///
/// A call fails with the context's error if its context is cancelled. But a change to a regular file or a folder
/// happens completely or not at all: once the change has begun, the call waits for it and returns its result. So the
/// context's error always means that nothing has changed.
///
/// An error's message names the operation and the path. Compare its code with `std::errc`.
namespace dunlin::file {

/// The path of a file or a folder. A string converts to it.
using Path = std::filesystem::path;

/// The kind of a file, such as `Type::regular` or `Type::directory`.
using Type = std::filesystem::file_type;

/// A file's permission bits, such as `Permissions{0644}`.
using Permissions = std::filesystem::perms;

/// What `stat` reports about a file.
struct Info {
  Type type = Type::none;                               ///< Whether it is a regular file, a folder or something else.
  std::uint64_t size = 0;                               ///< The size in bytes.
  std::chrono::system_clock::time_point modified = {};  ///< When the content was last changed.
  Permissions permissions = Permissions::none;          ///< Who may read, write and execute it.
};

/// One entry of a folder: see `list`.
struct Entry {
  std::string name;        ///< The entry's name, without the folder's path.
  Type type = Type::none;  ///< The kind of the entry itself. A symbolic link is not followed.
};

/// How `open` opens a file. By default, the file is opened only for reading. `create`, `truncate` and `exclusive` need
/// `write` or `append`.
struct OpenOptions {
  /// Allows reading as well, when `write` or `append` is set.
  bool read = false;
  /// Opens the file for writing.
  bool write = false;
  /// Opens the file for writing, and puts every write at the end of the file.
  bool append = false;
  /// Creates the file if it does not exist.
  bool create = false;
  /// Empties the file if it exists.
  bool truncate = false;
  /// Creates the file, and fails with `std::errc::file_exists` if it already exists.
  bool exclusive = false;
  /// The permissions of a file that is created, before the umask is applied.
  Permissions permissions = Permissions{0666};
};

/// An open file, from `open` or `create`. It is move-only. Its calls wait and fail as dunlin::file describes.
///
/// Several goroutines may write to one File at once, and may use the calls that take an offset. Only one goroutine at a
/// time may use `read`, `seek`, `position` and `close`.
class File {
 public:
  /// Makes a closed file, whose calls fail with `Errc::closed`.
  File() noexcept = default;
  File(File&& other) noexcept = default;
  File& operator=(File other) noexcept;

  /// Closes the file. If the file is writable, this waits, and logs any error. Call `close` to get the error yourself.
  ~File();

  /// Reads at least one byte into `buffer`, moves the position, and returns the count. Fails with `Errc::eof` at the
  /// end of the file.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Fills `buffer` from `offset`, or reads as much as the file has, and returns the count. Fails with `Errc::eof` if
  /// there is nothing at `offset`. It does not move the position.
  [[nodiscard]] Result<std::size_t> read_at(const Context& ctx, std::uint64_t offset, std::span<char> buffer) const;

  /// Writes all of `bytes` and moves the position, or fails. If the disk has no room, a regular file stays as it was.
  ///
  /// A write to a pipe or a device could wait for ever, so it does stop when `ctx` is cancelled. If such a write was
  /// longer than 512 KiB, part of it may be missing, and later writes fail.
  [[nodiscard]] Result<> write(const Context& ctx, std::string_view bytes);

  /// Like `write`, but writes at `offset`, and does not move the position. Fails if the file was opened to append.
  [[nodiscard]] Result<> write_at(const Context& ctx, std::uint64_t offset, std::string_view bytes) const;

  /// Shortens or lengthens a regular file to `size` bytes.
  [[nodiscard]] Result<> truncate(const Context& ctx, std::uint64_t size) const;

  /// Waits until everything that has been written is on the disk.
  [[nodiscard]] Result<> sync(const Context& ctx) const;

  /// Returns the file's type, size, modification time and permissions.
  [[nodiscard]] Result<Info> stat(const Context& ctx) const;

  /// Closes the file. Check the result, because some file systems report a failed write only here. Later calls fail
  /// with `Errc::closed`.
  [[nodiscard]] Result<> close(const Context& ctx);

  /// Returns the offset at which the next `read` or `write` begins.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  /// Sets the offset at which the next `read` or `write` begins. It does not wait.
  void seek(std::uint64_t position) noexcept { position_ = position; }

 private:
  friend struct detail::OpenFile;
  friend Result<File> open(const Context& ctx, const Path& path, const OpenOptions& options);

  std::shared_ptr<detail::OpenFile> open_;  // shared with the calls that were abandoned
  std::uint64_t position_ = 0;
};

/// Opens the file at `path`. By default, the file is opened only for reading.
[[nodiscard]] Result<File> open(const Context& ctx, const Path& path, const OpenOptions& options = {});

/// Opens the file at `path` for writing. It creates the file, or empties the file if it exists.
[[nodiscard]] inline Result<File> create(const Context& ctx, const Path& path) {
  return open(ctx, path, {.write = true, .create = true, .truncate = true});
}

/// Options for `file::read`.
struct ReadOptions {
  /// The most bytes to read. A longer file fails with `Errc::too_large`.
  std::size_t max_size = std::size_t{1} << 30;
};

/// Returns the whole content of the file at `path`.
[[nodiscard]] Result<std::string> read(const Context& ctx, const Path& path, const ReadOptions& options = {});

/// Makes `bytes` the whole content of the file at `path`, writing in place. If `ctx` is cancelled or the disk has no
/// room, the file stays as it was. A reader or a crash can see a partial write, which `replace` prevents.
[[nodiscard]] Result<> write(const Context& ctx, const Path& path, std::string_view bytes);

/// Replaces the file at `path` atomically: a reader or a crash sees all of the old content or all of the new.
///
/// It waits until the new file is on the disk. It keeps the permissions, and keeps the owner and the group if the
/// process may set them. It follows a symbolic link.
[[nodiscard]] Result<> replace(const Context& ctx, const Path& path, std::string_view bytes);

/// Returns the type, size, modification time and permissions of the file at `path`. It follows symbolic links.
[[nodiscard]] Result<Info> stat(const Context& ctx, const Path& path);

/// Returns the entries of `folder`, sorted by name, without `.` and `..`.
[[nodiscard]] Result<std::vector<Entry>> list(const Context& ctx, const Path& folder);

/// Moves a file or a folder from `from` to `to`, replacing whatever is at `to`.
[[nodiscard]] Result<> rename(const Context& ctx, const Path& from, const Path& to);

/// Removes a file, a link or an empty folder.
[[nodiscard]] Result<> remove(const Context& ctx, const Path& path);

/// Creates `folder`, and any missing folders above it. It succeeds if the folder already exists.
[[nodiscard]] Result<> create_directories(const Context& ctx, const Path& folder);

}  // namespace dunlin::file
