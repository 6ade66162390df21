#include <linux/openat2.h>
#include <sys/syscall.h>

#include <filesystem>

#include "core/internal/descriptors.hpp"
#include "core/internal/file_serving.hpp"
#include "file/disk_call.hpp"
#include "file/open_file.hpp"

namespace dunlin::detail {
namespace {

// Without O_NONBLOCK, a FIFO would wait for a writer.
constexpr int serving_flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;

/// A rename or a mount anywhere in the system makes the kernel give up on a ".." that it cannot vouch for.
constexpr int most_open_attempts = 8;

Result<UniqueFd> open_at(int folder, const std::string& path, std::uint64_t flags, std::uint64_t resolve) {
  open_how how{.flags = flags, .mode = 0, .resolve = resolve};
  const auto call = [&] { return syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how); };
  const auto fd = system_call(call);
  if (fd) return UniqueFd(static_cast<int>(*fd));
  if (fd.error() != std::errc::function_not_supported) return fail(fd.error());
  return fail(fd.error(),
              "the openat2 system call is unavailable: it needs Linux 5.6, and gVisor or systemd's RestrictSUIDSGID "
              "may block it");
}

Result<FoundFile> describe_opened(Result<UniqueFd> fd, std::string path) {
  if (!fd) return fail(fd.error());
  const struct stat status = DUNLIN_TRY(status_of_descriptor(fd->get()));
  const bool is_one_of_the_last = is_kept_back(fd->get(), DescriptorUse::download);
  auto open = std::make_shared<OpenFile>(*std::move(fd), std::move(path), serving_flags, true, status);
  return FoundFile{
      .file = OpenFile::to_file(std::move(open)),
      .info = to_info(status),
      .changed = to_time_point(status.st_ctim),
      .inode = status.st_ino,
      .is_kept_back = is_one_of_the_last,
  };
}

/// The root is looked up each time, so a deployment may swap it by a rename or a link.
Result<UniqueFd> walk_beneath(const file::Path& root, const std::string& relative, std::uint64_t cached) {
  const UniqueFd folder = DUNLIN_TRY(open_at(AT_FDCWD, root.native(), O_PATH | O_DIRECTORY | O_CLOEXEC, cached));
  return open_at(folder.get(), relative, serving_flags, RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS | cached);
}

/// The kernel refuses every absolute link. This gives the same path without links, if each of its steps ends inside the
/// root. It is only a hint, and may be raced: the kernel still confines the walk that follows.
Result<std::string> without_links(const file::Path& root, const std::string& relative) {
  std::error_code error;
  const file::Path real_root = std::filesystem::canonical(root, error);
  file::Path inside = ".";
  for (const file::Path& step : file::Path(relative)) {
    if (!error) inside = std::filesystem::canonical(real_root / inside / step, error).lexically_relative(real_root);
    if (error || inside.empty() || *inside.begin() == "..") return fail(std::errc::cross_device_link);
  }
  return inside.native();
}

Result<UniqueFd> open_cached(const file::Path& root, const std::string& relative, const std::string& joined) {
  // With no ".." and no link, a path cannot leave the root, and one call is enough.
  if (!relative.contains("..")) {
    Result<UniqueFd> fd = open_at(AT_FDCWD, joined, serving_flags, RESOLVE_NO_SYMLINKS | RESOLVE_CACHED);
    if (fd || fd.error() != std::errc::too_many_symbolic_link_levels) return fd;
  }
  return walk_beneath(root, relative, RESOLVE_CACHED);
}

}  // namespace

Result<FoundFile> open_beneath(const Context& ctx, const file::Path& root, const std::string& relative) {
  std::string joined;
  joined.reserve(root.native().size() + 1 + relative.size());
  joined.append(root.native()).append(1, '/').append(relative);
  if (!ctx.done() && !joined.contains('\0')) {
    Result<UniqueFd> fd = open_cached(root, relative, joined);
    if (fd) return describe_opened(std::move(fd), std::move(joined));
    if (fd.error() == std::errc::no_such_file_or_directory) return file_error("open", joined, fd.error());
  }
  return disk_call(ctx, "open", joined, [root, relative, joined] {
    for (int attempt = 1;; ++attempt) {
      Result<UniqueFd> fd = walk_beneath(root, relative, 0);
      if (!fd && fd.error() == std::errc::cross_device_link) {
        if (const Result<std::string> direct = without_links(root, relative)) fd = walk_beneath(root, *direct, 0);
      }
      if (fd || fd.error() != std::errc::resource_unavailable_try_again || attempt == most_open_attempts) {
        return describe_opened(std::move(fd), joined);
      }
    }
  });
}

Result<FoundFile> open_to_serve(const Context& ctx, const file::Path& path) {
  if (!ctx.done() && !path.native().contains('\0')) {
    Result<UniqueFd> fd = open_at(AT_FDCWD, path.native(), serving_flags, RESOLVE_CACHED);
    if (fd) return describe_opened(std::move(fd), path.native());
  }
  return disk_call(ctx, "open", path, [path] {
    return describe_opened(open_at(AT_FDCWD, path.native(), serving_flags, 0), path.native());
  });
}

}  // namespace dunlin::detail
