// What HTML forms and upload scripts send.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/http/request.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace dunlin::http {

/// The fields of a URL-encoded or a multipart form. A file is a field whose value is its content; to stream files, use
/// `read_multipart`. It parks. Another Content-Type is a 415, and more than 10,000 fields a 413.
[[nodiscard]] Result<Query> read_form(Request& request);

struct Part {
  std::string name;
  /// Empty unless the part is a file. It is the client's word, less any folders; so it cannot lead out of one.
  std::string filename;
  Headers headers;
};

struct MultipartOptions {
  /// Past either of these, 413.
  std::size_t max_parts = 10'000;
  std::size_t max_part_header = std::size_t{16} << 10;
};

/// A multipart body, as a stream of parts. Its calls park, and fail when the context ends or with a 400.
class Multipart {
 public:
  /// `body` must outlive it.
  Multipart(BodyReader& body, std::string_view boundary, const MultipartOptions& options = {});

  /// Skips what is left of the present part, and gives the next; or nothing after the last.
  [[nodiscard]] Result<std::optional<Part>> next(const Context& ctx);

  /// At least one byte of the present part, or `Errc::eof` at its end.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// All that is left of it. Only the server's `max_body` bounds that. It counts against the memory budget.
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

/// The body of `request`. A Content-Type that is not multipart is a 415, and one without a boundary a 400.
[[nodiscard]] Result<Multipart> read_multipart(Request& request, const MultipartOptions& options = {});

}  // namespace dunlin::http
