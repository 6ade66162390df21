// What the file calls share.
#pragma once

#include <sys/stat.h>

#include <dunlin/core/blocking.hpp>
#include <dunlin/core/file.hpp>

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

inline Result<> without_value(const Result<std::size_t>& result) {
  return result ? Result<>() : fail(result.error());
}

file::Info to_info(const struct stat& status) noexcept;

/// What `stat` would say, if the kernel knows it without asking a disk or a server.
std::optional<file::Info> cached_info(const file::Path& path) noexcept;

}  // namespace dunlin::detail
