// Taking a connection over from HTTP, for another protocol or for CONNECT.
#pragma once

#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <functional>
#include <span>
#include <string_view>

namespace dunlin::http {

/// The bytes that follow the response, both ways. One goroutine may read while another writes. Both park, and fail with
/// the context's error when that ends.
class Tunnel {
 public:
  /// At least one byte, or `Errc::eof` once the client has finished sending. What it sent behind its request comes
  /// first. When nothing has passed either way for the server's `idle_timeout`, it fails with `std::errc::timed_out`.
  [[nodiscard]] virtual Result<std::size_t> read(const Context& ctx, std::span<char> buffer) = 0;
  /// Everything, or an error. The server's `write_timeout` applies.
  [[nodiscard]] virtual Result<> write(const Context& ctx, std::string_view bytes) = 0;
  /// Tells the client that no more will be sent. Reading goes on. It counts as a write.
  [[nodiscard]] virtual Result<> close_write(const Context& ctx) = 0;

 protected:
  ~Tunnel() = default;
};

/// It runs after the handler and the middleware have returned, so it must own what it captures. Its Context has the
/// request's values, and ends when the server's drain runs out; a client that has gone shows in `read` and `write`.
/// The tunnel is closed when it returns: with a reset if it threw, or failed with anything but the tunnel's own eof.
using TunnelFunction = std::move_only_function<Result<>(const Context&, Tunnel&)>;

/// A 101, after which `run` speaks `protocol`. A request that does not ask for that gets a 426; and one that has a
/// body, or is not in HTTP/1.1, a 400.
[[nodiscard]] Response upgrade(const Request& request, std::string_view protocol, TunnelFunction run);

/// A 200 to a CONNECT, in either version of HTTP: see `ServeOptions::connect`. Panics for any other request.
[[nodiscard]] Response tunnel(const Request& request, TunnelFunction run);

}  // namespace dunlin::http
