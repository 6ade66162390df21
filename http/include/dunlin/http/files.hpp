#pragma once

#include <dunlin/core/file.hpp>
#include <dunlin/http/router.hpp>

#include <string>

namespace dunlin::http {

struct FilesOptions {
  /// The file that answers for its folder; or empty for none. Folders are never listed.
  std::string index = "index.html";
  /// Sent with every file, unless it is empty.
  std::string cache_control = {};
  /// Also serves names that start with a dot, such as ".git". ".well-known" is served anyway.
  bool dotfiles = false;
};

/// Serves the files under `root`: the one that the route's final `{name...}` names, or else the whole path.
/// It answers ranges and conditional requests. Whatever ".." or a symbolic link would reach outside `root` is a 404.
[[nodiscard]] HandlerFunction files(file::Path root, FilesOptions options = {});

/// Answers with one file, as `files` would; a 404 if there is none. It parks. The path is trusted and links are
/// followed, so where a client chooses the name, use `files`.
[[nodiscard]] Result<Response> send_file(const Request& request, const file::Path& path);

/// The Content-Type for a file's name, or "application/octet-stream".
[[nodiscard]] std::string_view content_type_of(std::string_view name) noexcept;

}  // namespace dunlin::http
