// Reading, writing and replacing a file in one call.

#include <dunlin/core/defer.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "file/disk_call.hpp"
#include "file/file_change.hpp"

namespace dunlin::file {
namespace {

using detail::disk_call;
using detail::file_error;
using detail::system_call;

/// The string grows by this much for each read, so that no step keeps a P for long.
constexpr std::size_t read_step = std::size_t{512} << 10;
constexpr std::size_t first_read_of_unknown_size = 4096;

Result<> write_and_close(const Context& ctx, File file, std::string_view bytes, bool durably) {
  Result<> result = file.write(ctx, bytes);
  if (result && durably) result = file.sync(ctx);
  const Result<> closed = file.close(ctx);
  return result ? closed : result;
}

/// It does not truncate first, so a disk that is full leaves the old content. It blocks.
Result<> overwrite(const Path& path, std::string_view bytes) {
  const auto open_with = [&](int flags) {
    const auto mode = static_cast<mode_t>(OpenOptions().permissions);
    return system_call([&] { return ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | flags, mode); });
  };
  const Result<std::size_t> created = open_with(O_EXCL);
  detail::UniqueFd fd(static_cast<int>(created ? *created : DUNLIN_TRY(open_with(0))));
  const struct stat status = DUNLIN_TRY(detail::status_of_descriptor(fd.get()));

  const detail::FileChange file(fd.get(), {status.st_dev, status.st_ino});
  const off_t old_size = DUNLIN_TRY(file.size());
  if (const Result<> written = file.write(0, bytes); !written) {
    if (created && old_size == 0) unlink(path.c_str());
    return written;
  }
  if (old_size > std::ssize(bytes)) DUNLIN_TRY(file.truncate(std::ssize(bytes)));
  return detail::close_file(fd);
}

/// Only root can give a file away. For others the new file is their own, and then must not be set-id. They can give it
/// to a group that they are in; and a group that is not the old one must get no more than everyone does.
Result<> copy_owner_and_mode(const Path& from, const Path& to) {
  struct stat old{};
  DUNLIN_TRY(system_call([&] { return ::stat(from.c_str(), &old); }));
  mode_t mode = old.st_mode & ALLPERMS;
  if (chown(to.c_str(), old.st_uid, old.st_gid) != 0) {
    const bool same_group = chown(to.c_str(), static_cast<uid_t>(-1), old.st_gid) == 0;
    mode &= S_IRWXU | (same_group ? S_IRWXG : (mode & S_IRWXO) << 3) | S_IRWXO;
  }
  return detail::without_value(system_call([&] { return chmod(to.c_str(), mode); }));
}

/// Where a write to `path` would land, whether or not a file is there yet.
Result<Path> follow_links(const Path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  Path target = std::filesystem::absolute(path, error);
  for (int links = 0; links < most_links && !error; ++links) {
    std::error_code not_a_link;
    const Path next = std::filesystem::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  return fail(error ? Error(error) : std::errc::too_many_symbolic_link_levels);
}

Result<> replace_file(const Context& ctx, const Path& target, std::string_view bytes) {
  const Result<Info> old = stat(ctx, target);
  if (!old && old.error() != std::errc::no_such_file_or_directory) return fail(old.error());
  if (old && old->type != Type::regular) return fail(std::errc::invalid_argument, "it is not a regular file");

  // The steps that make and move the new file are not abandoned, or nobody would know what they had left.
  const Context regardless = ctx.without_cancel();
  const Path draft =
      target.parent_path() / fmt::format(".dunlin-{:08x}{:08x}", std::random_device()(), std::random_device()());
  const OpenOptions options{
      .write = true,
      .exclusive = true,
      .permissions = old ? Permissions::owner_read | Permissions::owner_write : OpenOptions().permissions};
  File file = DUNLIN_TRY(open(regardless, draft, options));
  bool moved = false;
  const Defer clean_up([&] {
    if (!moved) std::ignore = file::remove(regardless, draft);
  });

  if (old) DUNLIN_TRY(disk_call(ctx, "chmod", draft, [target, draft] { return copy_owner_and_mode(target, draft); }));
  DUNLIN_TRY(write_and_close(ctx, std::move(file), bytes, true));
  DUNLIN_TRY(file::rename(regardless, draft, target));
  moved = true;
  const File folder = DUNLIN_TRY(open(regardless, target.parent_path()));
  return folder.sync(regardless);
}

}  // namespace

Result<std::string> read(const Context& ctx, const Path& path, const ReadOptions& options) {
  File file = DUNLIN_TRY(open(ctx, path));
  const auto too_large = [&] {
    return file_error("read", path, {Errc::too_large, fmt::format("it is longer than {} bytes", options.max_size)});
  };
  // Only a hint: a file may grow, and one in /proc says that it is empty.
  const std::uint64_t expected = detail::cached_info(path).value_or(Info()).size;
  if (expected > options.max_size) return too_large();

  std::string bytes;
  bytes.reserve(expected != 0 ? expected + 1 : first_read_of_unknown_size);
  for (std::size_t size = 0; size <= options.max_size;) {
    if (size == bytes.capacity()) bytes.reserve(2 * size);
    bytes.resize(std::min(bytes.capacity(), size + read_step));
    const Result<std::size_t> count = file.read(ctx, std::span(bytes).subspan(size));
    if (!count && count.error() == Errc::eof) {
      bytes.resize(size);
      return bytes;
    }
    size += DUNLIN_TRY(count);
  }
  return too_large();
}

Result<> write(const Context& ctx, const Path& path, std::string_view bytes) {
  const bool is_written = DUNLIN_TRY(detail::disk_change(ctx, "write", path, [&]() -> Result<bool> {
    if (detail::is_special(path)) return false;
    DUNLIN_TRY(overwrite(path, bytes));
    return true;
  }));
  if (is_written) return {};
  File file = DUNLIN_TRY(create(ctx, path));
  return write_and_close(ctx, std::move(file), bytes, false);
}

Result<> replace(const Context& ctx, const Path& path, std::string_view bytes) {
  const Path target = DUNLIN_TRY(disk_call(ctx, "replace", path, [path] { return follow_links(path); }));
  const Result<> replaced = replace_file(ctx, target, bytes);
  return replaced ? replaced : file_error("replace", path, replaced.error());
}

}  // namespace dunlin::file
