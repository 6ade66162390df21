/// @file
/// Serving static files.
#pragma once

#include <dunlin/core/file.hpp>
#include <dunlin/http/router.hpp>

#include <string>

namespace dunlin::http {

/// Options for `http::files`.
struct FilesOptions {
  /// The file to send when a client asks for its folder, or empty for none. Folders are never listed.
  std::string index = "index.html";
  /// If set, the value of the Cache-Control header for every file.
  std::string cache_control = {};
  /// Also serves names that start with a dot, such as `.git`. The name `.well-known` is served either way.
  bool dotfiles = false;
  /// For a single-page app: the file under the root to send, such as `index.html`, when a browser opens a path that has
  /// no file. A missing script or image is still a 404.
  std::string fallback = {};
  /// Sends `app.js.br` or `app.js.gz` for `app.js`, if the client accepts that coding and the file is not the older.
  bool precompressed = true;
};

/// Returns a handler that serves the files under `root`: `app.get("/static/{path...}", http::files("public"))`.
///
/// The route's final `{name...}` names the file. If the route has none, the request's whole path does. The handler
/// answers range requests and conditional requests. It answers 404 if `..` or a symbolic link would lead outside
/// `root`. Panics if `root` is empty.
[[nodiscard]] HandlerFunction files(file::Path root, FilesOptions options = {});

/// Makes a response from the file at `path`, as `http::files` would, or a 404 if there is no such file. It may wait for
/// the disk, and fails if the request's deadline passes meanwhile.
///
/// `send_file` trusts the path and follows links. If the client chooses the name, use `http::files` instead.
[[nodiscard]] Result<Response> send_file(const Request& request, const file::Path& path);

/// Returns the Content-Type for a file's name, or `application/octet-stream` if the extension is unknown.
///
/// The web's usual types are built in. For others it reads `/etc/mime.types`, once.
[[nodiscard]] std::string_view content_type_of(std::string_view name) noexcept;

}  // namespace dunlin::http
