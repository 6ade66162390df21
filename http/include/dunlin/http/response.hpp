#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/http/headers.hpp>

#include <concepts>
#include <functional>
#include <string>
#include <string_view>

namespace dunlin::http {

/// Where a streamed response's body goes. One goroutine at a time may use it.
class BodyWriter {
 public:
  /// Sends `bytes` now. It parks while the client is slow, and fails when the context ends or the client has gone.
  /// After a failure the response is aborted, whatever the stream returns.
  [[nodiscard]] virtual Result<> write(const Context& ctx, std::string_view bytes) = 0;

 protected:
  ~BodyWriter() = default;
};

using Stream = std::move_only_function<Result<>(const Context&, BodyWriter&)>;

/// The server adds Date, and takes care of Content-Length, Transfer-Encoding and Connection.
/// A "Connection: close" here closes the connection afterwards.
struct Response {
  int status = 200;
  Headers headers = {};
  std::string body = {};
  /// If set, it writes the body. See `stream`.
  Stream stream = {};
};

/// The standard phrase for a status, such as "Not Found"; empty if it has none.
[[nodiscard]] std::string_view reason_phrase(int status) noexcept;

/// An error that answers with `status`, from 400 to 599, and shows `message` to the client.
/// The text of any other error is logged, and never sent.
[[nodiscard]] std::unexpected<Error> fail(int status, std::string message = {});

/// The category of those errors. Their code is the status.
[[nodiscard]] const std::error_category& status_category() noexcept;

/// The status that an error becomes: that of `http::fail`; 504 for a deadline, 503 for `Errc::full`, 413 for
/// `Errc::too_large`; and otherwise 500.
[[nodiscard]] int status_of(const Error& error) noexcept;

}  // namespace dunlin::http

namespace dunlin::detail {
http::Response text_response(std::string body, int status);
}

namespace dunlin::http {

/// A response of type "text/plain; charset=utf-8".
template <class Text>
  requires std::constructible_from<std::string, Text>
[[nodiscard]] Response text(Text&& body, int status = 200) {
  return detail::text_response(std::string(std::forward<Text>(body)), status);
}

/// A response whose body `write` produces, piece by piece. It is chunked, unless a Content-Length header is set.
///
/// `write` runs after the handler and the middleware have returned, so it must own what it captures. Its Context
/// ends when the server's drain runs out. If it fails or throws, the response is aborted, never ended as if complete.
[[nodiscard]] inline Response stream(Stream write, int status = 200) {
  return {.status = status, .stream = std::move(write)};
}

}  // namespace dunlin::http
