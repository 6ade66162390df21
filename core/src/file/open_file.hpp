#pragma once

#include <fcntl.h>

#include <dunlin/core/file.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <atomic>

namespace dunlin::detail {

struct OpenFile {
  OpenFile(UniqueFd opened, file::Path name, int flags, bool can_seek)
      : fd(std::move(opened)),
        path(std::move(name)),
        writable((flags & O_ACCMODE) != O_RDONLY),
        appends((flags & O_APPEND) != 0),
        seekable(can_seek) {}

  static const OpenFile* of(const file::File& file) noexcept { return file.open_.get(); }

  static file::File to_file(std::shared_ptr<OpenFile> open) noexcept {
    file::File file;
    file.open_ = std::move(open);
    return file;
  }

  UniqueFd fd;
  const file::Path path;
  const bool writable;
  const bool appends;
  const bool seekable;
  std::atomic<bool> write_abandoned{false};  // it may yet land on top of a later one, or use up the report of an error
};

}  // namespace dunlin::detail
