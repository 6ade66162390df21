// The calls that take a path, and open nothing for the caller.

#include <dunlin/detail/unique_fd.hpp>

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdio>

#include "core/internal/log.hpp"
#include "file/disk_call.hpp"

namespace dunlin {
namespace detail {

std::unexpected<Error> file_error(std::string_view operation, const file::Path& path, const Error& error) {
  return fail(error.wrap(fmt::format("{} {}", operation, printable(path.native()))));
}

std::chrono::system_clock::time_point to_time_point(timespec time) noexcept {
  // A file system can hold later and earlier times than the clock can.
  constexpr time_t furthest = std::chrono::floor<std::chrono::seconds>(Duration::max()).count() - 1;
  const std::chrono::seconds seconds(std::clamp(time.tv_sec, -furthest, furthest));
  return std::chrono::system_clock::time_point(seconds + Duration(time.tv_nsec));
}

file::Info to_info(const struct stat& status) noexcept {
  const auto type = [&] {
    switch (status.st_mode & S_IFMT) {
      case S_IFREG: return file::Type::regular;
      case S_IFDIR: return file::Type::directory;
      case S_IFLNK: return file::Type::symlink;
      case S_IFIFO: return file::Type::fifo;
      case S_IFSOCK: return file::Type::socket;
      case S_IFCHR: return file::Type::character;
      case S_IFBLK: return file::Type::block;
      default: return file::Type::unknown;
    }
  };
  return {
      .type = type(),
      .size = static_cast<std::uint64_t>(status.st_size),
      .modified = to_time_point(status.st_mtim),
      .permissions = static_cast<file::Permissions>(status.st_mode) & file::Permissions::mask,
  };
}

std::optional<file::Info> cached_info(const file::Path& path) noexcept {
  if (path.native().contains('\0')) return std::nullopt;
  // O_PATH, because to open a FIFO or a device is to do something to it.
  open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_CACHED};
  const UniqueFd found(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  struct stat status{};
  if (!found || fstat(found.get(), &status) != 0) return std::nullopt;
  return to_info(status);
}

}  // namespace detail

namespace file {

using detail::disk_call;
using detail::disk_change;
using detail::system_call;
using detail::without_value;

Result<Info> stat(const Context& ctx, const Path& path) {
  if (const std::optional<Info> cached = ctx.done() ? std::nullopt : detail::cached_info(path)) return *cached;
  return disk_call(ctx, "stat", path, [path]() -> Result<Info> {
    struct stat status{};
    DUNLIN_TRY(system_call([&] { return ::stat(path.c_str(), &status); }));
    return detail::to_info(status);
  });
}

Result<std::vector<Entry>> list(const Context& ctx, const Path& folder) {
  return disk_call(ctx, "list", folder, [ctx, folder]() -> Result<std::vector<Entry>> {
    std::vector<Entry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      DUNLIN_TRY(ctx.check());
      std::error_code gone_meanwhile;
      entries.push_back({.name = entry->path().filename(), .type = entry->symlink_status(gone_meanwhile).type()});
    }
    if (error) return fail(error);
    std::ranges::sort(entries, {}, &Entry::name);
    return entries;
  });
}

Result<> rename(const Context& ctx, const Path& from, const Path& to) {
  return disk_change(ctx, "rename", from.native() + " to " + to.native(),
                     [&] { return without_value(system_call([&] { return std::rename(from.c_str(), to.c_str()); })); });
}

Result<> remove(const Context& ctx, const Path& path) {
  return disk_change(ctx, "remove", path,
                     [&] { return without_value(system_call([&] { return std::remove(path.c_str()); })); });
}

Result<> create_directories(const Context& ctx, const Path& folder) {
  return disk_change(ctx, "create", folder, [&]() -> Result<> {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    return error ? fail(error) : Result<>();
  });
}

}  // namespace file
}  // namespace dunlin
