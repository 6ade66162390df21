#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/socket.hpp>
#include <dunlin/net/address.hpp>

#include <span>
#include <string_view>

namespace dunlin::detail {
struct ConnAccess;
}

namespace dunlin::net {

/// A stream connection. It is move-only, and the destructor closes it.
///
/// One goroutine may read while another writes; several readers, or several writers, take turns. `read` and `write`
/// park, fail with the context's error when it ends, and panic on a thread that is not running a goroutine.
class Conn {
 public:
  /// A closed connection.
  Conn() noexcept = default;

  /// At least one byte, or `Errc::eof`. A read that timed out loses nothing, and can be tried again.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer) {
    return socket_.read(ctx, buffer);
  }

  /// Everything, or an error. Concurrent writes never interleave. One that fails part-way ends the sending side.
  [[nodiscard]] Result<> write(const Context& ctx, std::string_view bytes) { return socket_.write(ctx, bytes); }

  /// Tells the peer that no more will be sent. Reading goes on.
  [[nodiscard]] Result<> close_write() { return socket_.close_write(); }

  /// Any thread may call it, at any time: calls in progress, and later ones, fail with `Errc::closed`.
  void close() noexcept { socket_.close(); }

  [[nodiscard]] const Address& remote_address() const noexcept { return remote_; }
  /// Empty once the connection is closed.
  [[nodiscard]] Address local_address() const;

 private:
  friend struct detail::ConnAccess;

  detail::Socket socket_;
  Address remote_;
};

}  // namespace dunlin::net
