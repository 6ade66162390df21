// From a request's path to an open file. The kernel keeps the walk beneath the root, so no check here can be raced.
#include <dunlin/core/go.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/http/files.hpp>

#include <stdexcept>

#include "handlers/files/file_response.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/media_type.hpp"
#include "message/path.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

constexpr Duration longest_wait_for_descriptor = 10s;
constexpr Duration longest_pause_for_descriptor = 50ms;

Result<std::string_view> wanted_path(http::Request& request) {
  const std::string_view route = RequestAccess::innermost_route(request);
  const PatternSegment last(route.substr(route.rfind('/') + 1));
  if (last.kind != PatternSegment::rest && RequestAccess::path_is_disputed(request)) {
    return http::fail(400, std::string(ambiguity_complaint));
  }
  std::string_view path = last.kind == PatternSegment::rest ? request.param(last.name) : request.path();
  while (path.starts_with('/')) path.remove_prefix(1);
  return path;
}

bool is_servable(std::string_view path, const http::FilesOptions& options) noexcept {
  if (path.contains('\0')) return false;
  while (!path.empty()) {
    const std::string_view name = take_until(path, '/');
    const bool hidden = name.starts_with('.') && name != "." && name != ".well-known";
    if (hidden && !options.dotfiles) return false;
  }
  return true;
}

Result<FoundFile> or_status(Result<FoundFile> found) {
  if (found) return found;
  if (found.error() == std::errc::permission_denied) return http::fail(403);
  for (const std::errc absence :
       {std::errc::no_such_file_or_directory, std::errc::not_a_directory, std::errc::cross_device_link,
        std::errc::too_many_symbolic_link_levels, std::errc::filename_too_long, std::errc::no_such_device_or_address}) {
    if (found.error() == absence) return http::fail(404);
  }
  return found;
}

bool must_wait_for_descriptor(const Result<FoundFile>& found) noexcept {
  if (found) return found->is_kept_back && found->info.size > largest_file_in_memory;
  return found.error() == std::errc::too_many_files_open || found.error() == std::errc::too_many_files_open_in_system;
}

/// Nothing tells of a descriptor that has been closed. So the first in line keeps trying, and the others wait for it.
[[gnu::noinline]] Result<FoundFile> open_in_turn(const Context& ctx, FunctionRef<Result<FoundFile>()> open) {
  static constinit Mutex line;
  const Context patience = ctx.with_timeout(longest_wait_for_descriptor);
  if (line.lock(patience)) {
    const std::scoped_lock first(std::adopt_lock, line);
    for (Duration pause = 0s; sleep(patience, pause); pause = std::min(2 * pause + 1ms, longest_pause_for_descriptor)) {
      if (Result<FoundFile> found = open(); !must_wait_for_descriptor(found)) return found;
    }
  }
  DUNLIN_TRY(ctx.check());
  return dunlin::fail(std::errc::too_many_files_open, "no file descriptor is free to open the file; raise ulimit -n");
}

Result<FoundFile> open_for(const http::Request& request, FunctionRef<Result<FoundFile>()> open) {
  if (Result<FoundFile> found = open(); !must_wait_for_descriptor(found)) return or_status(std::move(found));
  return or_status(open_in_turn(request.context(), open));
}

Result<FoundFile> find_file(const http::Request& request, const Context& ctx, const file::Path& root,
                            std::string_view path) {
  return open_for(request, [&] { return open_beneath(ctx, root, path.empty() ? "." : std::string(path)); });
}

/// The Location is relative, so that a path such as "//host" cannot make it lead to another site.
http::Response redirect_to_folder(const http::Request& request) {
  const std::string_view path = request.raw_path();
  const std::string_view query = request.raw_query();
  return http::redirect(fmt::format("./{}/{}{}", path.substr(path.rfind('/') + 1), query.empty() ? "" : "?", query),
                        301);
}

/// Whether a browser is opening a page. Other clients that take anything get it only for a name with no extension.
bool wants_page(const http::Headers& headers, std::string_view name) {
  const std::string_view accepted = headers.get("Accept").value_or("*/*");
  return accepted.contains("text/html") || (accepted == "*/*" && !name.substr(name.rfind('/') + 1).contains('.'));
}

bool is_compressed_already(std::string_view type) noexcept {
  return type.starts_with("video/") || type.starts_with("audio/") ||
         (type.starts_with("image/") && !type.contains("svg"));
}

/// Puts a compressed file in the place of `found`, and returns its coding; or else returns an empty string.
std::string_view prefer_compressed(const Context& ctx, const http::Headers& asked, const file::Path& root,
                                   std::string_view name, FoundFile& found) {
  if (!asked.contains("Accept-Encoding") || asked.contains("Range")) return {};
  for (const auto& [coding, extension] : {std::pair{"br", "br"}, {"gzip", "gz"}}) {
    if (!accepts_coding(asked, coding)) continue;
    Result<FoundFile> ready = open_beneath(ctx, root, fmt::format("{}.{}", name, extension));
    // A compressor may copy the time in whole seconds.
    if (!ready || ready->info.type != file::Type::regular || ready->is_kept_back ||
        ready->info.modified < std::chrono::floor<std::chrono::seconds>(found.info.modified)) {
      continue;
    }
    found = *std::move(ready);
    return coding;
  }
  return {};
}

Result<http::Response> send_found(const Context& ctx, const http::Headers& asked, const file::Path& root,
                                  std::string_view name, FoundFile found, bool precompressed) {
  if (found.info.type != file::Type::regular) return http::fail(404);
  const std::string_view type = http::content_type_of(name);
  const bool may_vary = precompressed && !is_compressed_already(type);
  const std::string_view coding = may_vary ? prefer_compressed(ctx, asked, root, name, found) : "";
  http::Response response = DUNLIN_TRY(respond_with_file(ctx, asked, std::move(found), type));
  if (may_vary) response.headers.add("Vary", "Accept-Encoding");
  if (!coding.empty() && response.status == 200)
    response.headers.remove("Accept-Ranges").add("Content-Encoding", coding);
  return response;
}

Result<http::Response> serve_path(const Context& ctx, const http::Request& request, const file::Path& root,
                                  std::string_view name, const http::FilesOptions& options) {
  FoundFile found = DUNLIN_TRY(find_file(request, ctx, root, name));
  std::string index;
  if (found.info.type == file::Type::directory && !options.index.empty()) {
    name = index = fmt::format("./{}/{}", name, options.index);
    found = DUNLIN_TRY(find_file(request, ctx, root, name));
    if (!request.raw_path().ends_with('/')) return redirect_to_folder(request);
  }
  http::Response response =
      DUNLIN_TRY(send_found(ctx, request.headers(), root, name, std::move(found), options.precompressed));
  if (!options.cache_control.empty() && response.status < 400)
    response.headers.add("Cache-Control", options.cache_control);
  return response;
}

Result<http::Response> serve_file(http::Request& request, const file::Path& root, const http::FilesOptions& options) {
  if (request.method() != "GET" && request.method() != "HEAD") {
    http::Response refusal = status_response(405);
    refusal.headers.add("Allow", "GET, HEAD");
    return refusal;
  }
  if (climbs(request.raw_path())) return http::fail(404, std::string(climbing_complaint));
  const std::string_view name = DUNLIN_TRY(wanted_path(request));
  if (!is_servable(name, options)) return http::fail(404);
  const Context ctx = RequestAccess::steady_context(request);
  Result<http::Response> response = serve_path(ctx, request, root, name, options);
  if (response || http::status_of(response.error()) != 404 || options.fallback.empty()) return response;
  if (!wants_page(request.headers(), name)) {
    response = status_response(404);
    response->headers.add("Vary", "Accept");
    return response;
  }

  FoundFile page = DUNLIN_TRY(find_file(request, ctx, root, options.fallback));
  response = send_found(ctx, request.headers(), root, options.fallback, std::move(page), options.precompressed);
  // The path may have a file of its own after the next deployment.
  if (response) response->headers.add("Cache-Control", "no-cache").add("Vary", "Accept");
  return response;
}

}  // namespace
}  // namespace dunlin::http::detail

namespace dunlin::http {

HandlerFunction files(file::Path root, FilesOptions options) {
  if (root.empty()) throw std::invalid_argument("http::files needs a folder; write \".\" for the current folder");
  options.fallback.erase(0, options.fallback.find_first_not_of('/'));
  return [root = std::move(root), options = std::move(options)](Request& request) {
    return detail::serve_file(request, root, options);
  };
}

Result<Response> send_file(const Request& request, const file::Path& path) {
  const Context ctx = detail::RequestAccess::steady_context(request);
  detail::FoundFile found = DUNLIN_TRY(detail::open_for(request, [&] { return detail::open_to_serve(ctx, path); }));
  if (found.info.type != file::Type::regular) return fail(404);
  // For another method, conditions speak of the resource that it acts on, and not of this file.
  const Headers none;
  const bool is_a_read = request.method() == "GET" || request.method() == "HEAD";
  return detail::respond_with_file(ctx, is_a_read ? request.headers() : none, std::move(found),
                                   content_type_of(path.native()));
}

}  // namespace dunlin::http
