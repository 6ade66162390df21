#include "file/file_change.hpp"

#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "file/disk_call.hpp"

namespace dunlin::detail {
namespace {

/// A lock for each file that is being changed. They are not shared among files, since one may be on a disk that hangs.
class FileTurns {
 public:
  static FileTurns& instance() {
    static auto* const turns = new FileTurns;  // never destroyed: a call may outlast the runtime
    return *turns;
  }

  std::mutex& join(FileId id) {
    const std::scoped_lock lock(mutex_);
    Entry& entry = entries_[id];
    ++entry.users;
    return entry.turn;
  }

  void leave(FileId id) noexcept {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(id);
    if (--found->second.users == 0) entries_.erase(found);
  }

 private:
  struct Entry {
    std::mutex turn;
    std::size_t users = 0;  // mutex_
  };

  std::mutex mutex_;
  std::map<FileId, Entry> entries_;  // mutex_
};

}  // namespace

FileChange::FileChange(int fd, FileId id) : fd_(fd), id_(id), turn_(FileTurns::instance().join(id)) {}

FileChange::~FileChange() {
  turn_.unlock();
  FileTurns::instance().leave(id_);
}

// The part past the old end goes first. That is the part which needs room, and cutting it off again undoes it.
Result<> FileChange::write(off_t offset, std::string_view bytes) const {
  const off_t old_size = DUNLIN_TRY(size());
  const off_t start = offset == no_offset ? old_size : offset;
  const off_t overlap = std::clamp<off_t>(old_size - start, 0, std::ssize(bytes));
  std::string_view inside = bytes.substr(0, static_cast<std::size_t>(overlap));
  std::string_view beyond = bytes.substr(inside.size());

  // The kernel would write what fits below the limit, over the old bytes.
  if (rlimit limit{};
      !inside.empty() && getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_greater(start + overlap, limit.rlim_cur)) {
    return fail(std::errc::file_too_large);
  }

  Result<> extended = pour(offset == no_offset ? no_offset : start + overlap, beyond);
  if (extended) return pour(start, inside);

  // With any other size, another process has written too, and its bytes must stay.
  const off_t reached = start + std::ssize(bytes) - std::ssize(beyond);
  if (reached > old_size && size() == reached) std::ignore = truncate(old_size);
  return extended;
}

Result<> FileChange::pour(off_t offset, std::string_view& bytes) const {
  while (!bytes.empty()) {
    const iovec source{const_cast<char*>(bytes.data()), bytes.size()};
    const std::size_t count = DUNLIN_TRY(system_call([&] { return pwritev2(fd_, &source, 1, offset, 0); }));
    if (count == 0) return fail(std::errc::io_error, "the device took no bytes");
    bytes.remove_prefix(count);
    if (offset != no_offset) offset += static_cast<off_t>(count);
  }
  return {};
}

Result<> FileChange::truncate(off_t size) const {
  return without_value(system_call([&] { return ftruncate(fd_, size); }));
}

Result<off_t> FileChange::size() const {
  return DUNLIN_TRY(status_of_descriptor(fd_)).st_size;
}

}  // namespace dunlin::detail
