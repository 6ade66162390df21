// Changes to an open file that happen whole or not at all. They block, and so run on an extra M.
#pragma once

#include <dunlin/core/result.hpp>

#include <sys/types.h>

#include <mutex>
#include <string_view>
#include <utility>

#include "base/signals.hpp"

namespace dunlin::detail {

/// For preadv2 and pwritev2: wherever the kernel is.
inline constexpr off_t no_offset = -1;

/// The device and the inode.
using FileId = std::pair<dev_t, ino_t>;

/// The right to change one file. While it lives, no other change from this process touches that file, under whatever
/// name it was opened.
class FileChange {
 public:
  FileChange(int fd, FileId id);
  FileChange(const FileChange&) = delete;
  FileChange& operator=(const FileChange&) = delete;
  ~FileChange();

  /// For a regular file. A failure for lack of room leaves the file as it was, unless overwriting its old bytes is what
  /// needs the room, as in a hole or on a copy-on-write file system.
  [[nodiscard]] Result<> write(off_t offset, std::string_view bytes) const;

  /// For any file. A failure leaves in `bytes` what was not written.
  [[nodiscard]] Result<> pour(off_t offset, std::string_view& bytes) const;

  [[nodiscard]] Result<> truncate(off_t size) const;
  [[nodiscard]] Result<off_t> size() const;

 private:
  const int fd_;
  const FileId id_;
  std::unique_lock<std::mutex> turn_;
  const QuietWrites quiet_;
};

}  // namespace dunlin::detail
