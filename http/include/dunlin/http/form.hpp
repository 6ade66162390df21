/// @file
/// Reading HTML forms and file uploads.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/http/request.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace dunlin::http {

/// Returns the request's body with its Content-Encoding undone, which may be `gzip` or `deflate`. It waits and fails as
/// `Request::body` does, and the result lasts as long as the request. `read_json` and `read_form` call this.
///
/// It also fails with a 413 if the inflated body is longer than `max_body`, a 415 for any other coding, and a 400 if
/// the body is not in the coding that it claims.
[[nodiscard]] Result<std::string_view> read_content(Request& request);

/// Reads a URL-encoded or multipart form into memory, and returns its fields. An uploaded file is a field whose value
/// is the file's content. To stream large files, use `read_multipart`.
///
/// It waits for the body as `Request::body` does, and has the same errors. It also fails with a 415 for another
/// Content-Type, and with a 413 for more than 10,000 fields.
///
/// It fails with a 403 if a page of another origin has sent the form, unless `check_origin` or `cors` trusts that
/// origin.
[[nodiscard]] Result<Query> read_form(Request& request);

/// The description of one part of a multipart body: a form's field or an uploaded file.
struct Part {
  /// The name of the form's field.
  std::string name;
  /// The file's name, or empty if the part is not a file. The client chooses this name. dunlin removes any folders from
  /// it, so it cannot lead out of a folder that you join it to.
  std::string filename;
  /// The part's own headers, such as Content-Type.
  Headers headers;
};

/// Limits for a multipart body. A body that exceeds either limit fails with a 413.
struct MultipartOptions {
  /// The most parts in the body.
  std::size_t max_parts = 10'000;
  /// The most bytes in the headers of one part.
  std::size_t max_part_header = std::size_t{16} << 10;
};

/// Reads a multipart body one part at a time, without holding it all in memory. Get one from `read_multipart`.
///
/// ```cpp
/// http::Multipart parts = DUNLIN_TRY(http::read_multipart(req));
/// while (const std::optional<http::Part> part = DUNLIN_TRY(parts.next(ctx))) {
///   const std::string content = DUNLIN_TRY(parts.read_all(ctx));
/// }
/// ```
///
/// Each call waits for the client, and fails with the context's error if its context is cancelled. A malformed body
/// fails with a 400.
class Multipart {
 public:
  /// Makes a reader of the parts that `boundary` separates in `body`, which must outlive the reader.
  Multipart(BodyReader& body, std::string_view boundary, const MultipartOptions& options = {});

  /// Skips the rest of the current part, and returns the next part. Returns nothing after the last part.
  [[nodiscard]] Result<std::optional<Part>> next(const Context& ctx);

  /// Reads at least one byte of the current part into `buffer`, and returns the count. Fails with `Errc::eof` at the
  /// end of the part.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Returns the rest of the current part. Only the server's `max_body` limits its size. The bytes count against
  /// `Options::memory_budget`.
  [[nodiscard]] Result<std::string> read_all(const Context& ctx);

 private:
  enum class Place : std::uint8_t { content, headers, end };

  Result<std::string_view> content(const Context& ctx);
  void consume(std::size_t count) noexcept;
  std::size_t scan();
  Result<std::string_view> header_block(const Context& ctx);
  Result<> fill(const Context& ctx);

  BodyReader* body_;
  MultipartOptions options_;
  std::string delimiter_;  // a line ending, "--" and the boundary
  detail::Buffer input_;
  Place place_ = Place::content;
  std::size_t known_content_ = 0;  // at the front of input_
  std::size_t blank_line_ = 0;     // at the front of input_: the end of the headers, which may also start a delimiter
  std::size_t parts_ = 0;
};

/// Returns a reader of the request's multipart body. It waits only if the body is compressed, since it then calls
/// `read_content`. Fails with a 415 if the Content-Type is not multipart, a 400 if it has no usable boundary, and a 403
/// for a request that `check_origin` would refuse.
[[nodiscard]] Result<Multipart> read_multipart(Request& request, const MultipartOptions& options = {});

}  // namespace dunlin::http
