// What a file server needs beyond the public calls.
#pragma once

#include <dunlin/core/file.hpp>
#include <dunlin/detail/socket.hpp>

namespace dunlin::detail {

struct FoundFile {
  file::File file;
  file::Info info;
  /// When its content, name or attributes last changed. Unlike `info.modified`, no program can set it.
  std::chrono::system_clock::time_point changed;
  std::uint64_t inode;
  /// Its descriptor is one of the last, and is not for a long download.
  bool is_kept_back;
};

/// Opens `relative` for reading, as the kernel finds it under `root`. If a ".." or a symbolic link in it ends outside
/// `root`, it fails with `std::errc::cross_device_link`.
[[nodiscard]] Result<FoundFile> open_beneath(const Context& ctx, const file::Path& root, const std::string& relative);

/// The same for a path that is trusted, wherever it leads.
[[nodiscard]] Result<FoundFile> open_to_serve(const Context& ctx, const file::Path& path);

/// Sends a range of a file without copying it, for as long as its pages are known to be in memory.
/// Returns how many bytes that was, which may be none. `patience` bounds each wait for room.
[[nodiscard]] Result<std::size_t> send_resident(const Context& ctx, Socket& socket, const file::File& file,
                                                std::uint64_t offset, std::size_t size, Duration patience);

}  // namespace dunlin::detail
