/// @file
/// Taking a connection over from HTTP, for another protocol or for CONNECT.
#pragma once

#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <functional>
#include <span>
#include <string_view>

namespace dunlin::http {

/// The raw bytes that follow an `upgrade` or a `tunnel` response, in both directions.
///
/// One goroutine may read while another writes. Each call may wait, and fails with the context's error if its context
/// is cancelled.
class Tunnel {
 public:
  /// Waits for at least one byte, copies what has come into `buffer`, and returns the count. Bytes that the client sent
  /// straight after its request come first.
  ///
  /// Fails with `Errc::eof` once the client has finished sending. Fails with `std::errc::timed_out` when nothing has
  /// passed in either direction for the server's `idle_timeout`.
  [[nodiscard]] virtual Result<std::size_t> read(const Context& ctx, std::span<char> buffer) = 0;

  /// Writes all of `bytes`, or fails. It waits while the client is slow, within the server's `write_timeout`.
  [[nodiscard]] virtual Result<> write(const Context& ctx, std::string_view bytes) = 0;

  /// Tells the client that you will send no more. You can still read. This counts as a write, so do not call it during
  /// another write.
  [[nodiscard]] virtual Result<> close_write(const Context& ctx) = 0;

 protected:
  ~Tunnel() = default;
};

/// The function that uses a Tunnel. It runs after the handler and the middleware have returned, so it must own what it
/// captures.
///
/// Its context has the request's values, and is cancelled when `ServeOptions::drain_timeout` runs out during a
/// shutdown. A client's disconnection does not cancel the context, but makes `read` and `write` fail.
///
/// The server closes the tunnel when the function returns. It resets the tunnel if the function threw, or failed with
/// anything but the tunnel's own `Errc::eof`.
using TunnelFunction = std::move_only_function<Result<>(const Context&, Tunnel&)>;

/// Makes a 101 response, after which `run` speaks `protocol` on the connection. Panics if `run` is empty.
///
/// If the request does not ask for that protocol, the response is a 426 instead. If the request has a body, or is not
/// HTTP/1.1, the response is a 400.
[[nodiscard]] Response upgrade(const Request& request, std::string_view protocol, TunnelFunction run);

/// Makes a 200 response to a CONNECT request, after which `run` has the tunnel: see `ServeOptions::connect`. It works
/// in HTTP/1.1 and HTTP/2. Panics for any other method, or if `run` is empty.
[[nodiscard]] Response tunnel(const Request& request, TunnelFunction run);

}  // namespace dunlin::http
