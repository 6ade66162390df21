#pragma once

#include <dunlin/core/file.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>

#include "file/file_change.hpp"

namespace dunlin::detail {

struct OpenFile {
  OpenFile(UniqueFd opened, std::string name, int flags, bool can_seek, const struct stat& status)
      : fd(std::move(opened)),
        path(std::move(name)),
        writable((flags & O_ACCMODE) != O_RDONLY),
        appends((flags & O_APPEND) != 0),
        seekable(can_seek),
        regular(S_ISREG(status.st_mode)),
        id(status.st_dev, status.st_ino) {}

  static const OpenFile* of(const file::File& file) noexcept { return file.open_.get(); }

  static file::File to_file(std::shared_ptr<OpenFile> open) noexcept {
    file::File file;
    file.open_ = std::move(open);
    return file;
  }

  UniqueFd fd;
  const std::string path;  // for messages; a Path would be split into its parts each time that a file is opened
  const bool writable;
  const bool appends;
  const bool seekable;
  const bool regular;
  const FileId id;

  // These are for a pipe or a device.
  Semaphore write_turn{1};
  std::atomic<bool> has_half_a_write{false};  // set by whoever has the turn
};

}  // namespace dunlin::detail
