#pragma once

#include <dunlin/detail/socket.hpp>
#include <dunlin/net/conn.hpp>

namespace dunlin::net::detail {

/// What stands between a Conn and its Socket: TLS. Its calls are those of a Socket, with the same contracts.
class ConnLayer {
 public:
  virtual ~ConnLayer() = default;

  virtual Result<std::size_t> read(const Context& ctx, Socket& socket, std::span<char> target) = 0;
  /// These two decode all that has come, so that nothing is left where a poller cannot see it.
  virtual Result<std::size_t> read(const Context& ctx, Socket& socket, Buffer& target) = 0;
  virtual Result<std::size_t> try_read(Socket& socket, Buffer& target) = 0;
  /// Zero unless a read would return bytes at once.
  virtual Result<std::size_t> peek(Socket& socket) = 0;

  virtual Result<> write(const Context& ctx, Socket& socket, std::string_view head, std::string_view tail) = 0;
  virtual bool post(Socket& socket, Buffer& bytes) = 0;

  /// Sends close_notify.
  virtual Result<> close_write(const Context& ctx, Socket& socket) = 0;
  /// The same if it can go at once, and makes later calls fail.
  virtual void close(Socket& socket) noexcept = 0;

  /// Whether the peer's close_notify, or an error, has been read.
  [[nodiscard]] virtual bool input_ended() const noexcept = 0;
  [[nodiscard]] virtual bool got_close_notify() const noexcept = 0;

  [[nodiscard]] virtual net::TlsInfo info() const = 0;
};

}  // namespace dunlin::net::detail
