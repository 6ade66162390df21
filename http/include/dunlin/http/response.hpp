#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/file.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/http/headers.hpp>
#include <dunlin/http/takeover.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace dunlin::http::detail {
class Feed;
}

namespace dunlin::http {

/// Where a streamed body goes. One goroutine at a time may use it.
class BodyWriter {
 public:
  /// Sends `bytes` now. It parks while the peer is slow, and fails when the context ends or the peer has gone; a
  /// caller that has only half-closed is still written to. After a failure the body is aborted, whatever the stream
  /// returns.
  [[nodiscard]] virtual Result<> write(const Context& ctx, std::string_view bytes) = 0;

  /// The same for a range of a file: without a copy, where that is possible and cannot wait for the disk.
  [[nodiscard]] virtual Result<> write_file(const Context& ctx, const file::File& file, std::uint64_t offset,
                                            std::uint64_t size);

  /// Gives the fields that are to follow the body, such as its checksum. It fails if the body has a Content-Length.
  /// Those that frame a message are left out, and a client of HTTP/1.0 gets none.
  [[nodiscard]] virtual Result<> set_trailers(const Headers& trailers);

 protected:
  ~BodyWriter() = default;

 private:
  friend class detail::Feed;

  /// Whether the peer is known not to be what holds a write up. Any thread may call it.
  [[nodiscard]] virtual bool peer_has_room() const { return false; }
};

using Stream = std::move_only_function<Result<>(const Context&, BodyWriter&)>;

/// The server adds Date, and takes care of Content-Length, Transfer-Encoding and Connection.
/// A "Connection: close" here closes the connection afterwards; in HTTP/2, once its other requests have ended.
struct Response {
  int status = 200;
  Headers headers = {};
  std::string body = {};
  /// If set, it writes the body. See `stream`.
  Stream stream = {};
  /// If set, the connection leaves HTTP after this response.
  Takeover takeover = {};
};

/// For a request whose caller gave up before it was answered: it hung up, or the time in its `timeout_header` passed.
/// It is nginx's number, and no standard's.
inline constexpr int status_hung_up = 499;

/// The standard phrase for a status, such as "Not Found"; empty if it has none.
[[nodiscard]] std::string_view reason_phrase(int status) noexcept;

/// An error that answers with `status`, from 400 to 599, and shows `message` to the client.
/// The text of any other error is logged, and never sent.
[[nodiscard]] std::unexpected<Error> fail(int status, std::string message = {});

/// The category of those errors. Their code is the status.
[[nodiscard]] const std::error_category& status_category() noexcept;

/// The status that an error becomes: that of `http::fail`, or of a failed read of the request's body; 504 for a
/// deadline; 503 for `Errc::full` or too many open files; and otherwise 500.
[[nodiscard]] int status_of(const Error& error) noexcept;

}  // namespace dunlin::http

namespace dunlin::http::detail {
http::Response text_response(std::string body, int status);
}

namespace dunlin::http {

/// A response of type "text/plain; charset=utf-8".
template <class Text>
  requires std::constructible_from<std::string, Text>
[[nodiscard]] Response text(Text&& body, int status = 200) {
  return detail::text_response(std::string(std::forward<Text>(body)), status);
}

/// A response whose body many requests share, such as a catalogue that is built once. A long one is not copied.
[[nodiscard]] Response shared_bytes(std::shared_ptr<const std::string> bytes, std::string_view content_type);

/// Sends the client to `location`, in which whatever a URL cannot hold is percent-encoded.
/// Panics unless `status` is 301, 302, 303, 307 or 308.
[[nodiscard]] Response redirect(std::string_view location, int status = 302);

/// A response whose body `write` produces, piece by piece. It is chunked, unless a Content-Length header is set.
///
/// `write` runs after the handler and the middleware have returned, so it must own what it captures. Its Context
/// has the request's values, and ends when the caller hangs up or the server's drain runs out.
/// If it fails or throws, the response is aborted, never ended as if complete.
[[nodiscard]] inline Response stream(Stream write, int status = 200) {
  return {.status = status, .stream = std::move(write)};
}

}  // namespace dunlin::http
