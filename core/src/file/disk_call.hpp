// What the file calls share.
#pragma once

#include <dunlin/core/blocking.hpp>
#include <dunlin/core/file.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <sys/stat.h>

#include <cerrno>
#include <optional>

namespace dunlin::detail {

/// "`operation` `path`: `error`".
std::unexpected<Error> file_error(std::string_view operation, const file::Path& path, const Error& error);

/// Repeats a system call that a signal cut short, and turns its failure into an Error.
template <class Call>
Result<std::size_t> system_call(Call call) {
  for (;;) {
    if (const auto result = call(); result >= 0) return static_cast<std::size_t>(result);
    if (const int error = errno; error != EINTR) return fail(system_error(error));
  }
}

/// Runs `fn`, which returns a Result and owns what it uses, on an extra M.
template <class F>
auto disk_call(const Context& ctx, std::string_view operation, const file::Path& path, F fn) -> decltype(fn()) {
  if (path.native().contains('\0')) return file_error(operation, path, std::errc::invalid_argument);
  auto result = blocking(ctx, std::move(fn));
  if (!result) return file_error(operation, path, result.error());
  return result;
}

/// The same for an `fn` that changes something. Once it has begun, the caller waits for it whatever `ctx` does; so a
/// call that fails with the context's error has changed nothing, and `fn` may borrow.
template <class F>
auto disk_change(const Context& ctx, std::string_view operation, const file::Path& path, F fn) -> decltype(fn()) {
  if (path.native().contains('\0')) return file_error(operation, path, std::errc::invalid_argument);
  BlockingCallOf<F&> call(fn);
  const Result<> ran = run_blocking_whole(ctx, call);
  decltype(fn()) result = ran ? call.outcome.take() : fail(ran.error());
  if (!result) return file_error(operation, path, result.error());
  return result;
}

inline Result<> without_value(const Result<std::size_t>& result) {
  return result ? Result<>() : fail(result.error());
}

inline Result<struct stat> status_of_descriptor(int fd) {
  struct stat status{};
  DUNLIN_TRY(system_call([&] { return fstat(fd, &status); }));
  return status;
}

/// The descriptor is gone whatever `close` returns, so the call is not tried again.
inline Result<> close_file(UniqueFd& fd) {
  if (::close(fd.release()) == 0 || errno == EINTR) return {};
  return fail(system_error(errno));
}

/// Whether `path` is there and is no regular file. To open a pipe or a device, or to write to one, may wait for ever.
inline bool is_special(const file::Path& path) noexcept {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

std::chrono::system_clock::time_point to_time_point(timespec time) noexcept;

file::Info to_info(const struct stat& status) noexcept;

/// What `stat` would say, if the kernel knows it without asking a disk or a server.
std::optional<file::Info> cached_info(const file::Path& path) noexcept;

}  // namespace dunlin::detail
