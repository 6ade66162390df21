#include <dunlin/net/conn.hpp>

#include "address/socket_address.hpp"
#include "core/internal/kernel.hpp"
#include "net/internal/conn_access.hpp"
#include "socket/layer.hpp"

namespace dunlin {
namespace net {

Conn::Conn() noexcept = default;
Conn::Conn(Conn&& other) noexcept = default;

Conn& Conn::operator=(Conn&& other) noexcept {
  Conn taken(std::move(other));
  std::swap(socket_, taken.socket_);
  std::swap(remote_, taken.remote_);
  std::swap(tls_, taken.tls_);
  return *this;
}

Conn::~Conn() {
  if (tls_) tls_->close(socket_);
}

Result<std::size_t> Conn::read(const Context& ctx, std::span<char> buffer) {
  return tls_ ? tls_->read(ctx, socket_, buffer) : socket_.read(ctx, buffer);
}

Result<> Conn::write(const Context& ctx, std::string_view bytes) {
  return detail::ConnAccess::write(*this, ctx, bytes, {});
}

Result<> Conn::close_write() {
  constexpr Duration longest_wait_for_room = 5s;
  return tls_ ? tls_->close_write(Context().with_timeout(longest_wait_for_room), socket_) : socket_.close_write();
}

void Conn::close() noexcept {
  if (tls_) tls_->close(socket_);
  socket_.close();
}

void Conn::abort() noexcept {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  std::ignore = socket_.control(
      [&](int fd) { return detail::kernel.setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once); });
  socket_.close();
}

Address Conn::local_address() const {
  detail::SocketAddress local;
  const auto found = socket_.control([&](int fd) { return detail::kernel.getsockname(fd, local.get(), &local.size); });
  return found ? local.to_address() : Address();
}

std::optional<TlsInfo> Conn::tls() const {
  return tls_ ? std::optional(tls_->info()) : std::nullopt;
}

}  // namespace net

namespace net::detail {

void ConnAccess::secure(net::Conn& conn, std::unique_ptr<ConnLayer> session) noexcept {
  conn.tls_ = std::move(session);
}

Result<std::size_t> ConnAccess::read(net::Conn& conn, const Context& ctx, Buffer& target) {
  return conn.tls_ ? conn.tls_->read(ctx, conn.socket_, target) : conn.socket_.read(ctx, target);
}

Result<std::size_t> ConnAccess::try_read(net::Conn& conn, Buffer& target) {
  return conn.tls_ ? conn.tls_->try_read(conn.socket_, target) : conn.socket_.try_read(target);
}

Result<std::size_t> ConnAccess::peek(net::Conn& conn) {
  return conn.tls_ ? conn.tls_->peek(conn.socket_) : conn.socket_.peek();
}

Result<> ConnAccess::write(net::Conn& conn, const Context& ctx, std::string_view head, std::string_view tail) {
  return conn.tls_ ? conn.tls_->write(ctx, conn.socket_, head, tail) : conn.socket_.write(ctx, head, tail);
}

bool ConnAccess::post(net::Conn& conn, Buffer& bytes) {
  return conn.tls_ ? conn.tls_->post(conn.socket_, bytes) : conn.socket_.post(bytes);
}

Result<> ConnAccess::close_write(net::Conn& conn, const Context& ctx) {
  return conn.tls_ ? conn.tls_->close_write(ctx, conn.socket_) : conn.socket_.close_write();
}

bool ConnAccess::holds_end_of_input(const net::Conn& conn) noexcept {
  return conn.tls_ && conn.tls_->input_ended();
}

bool ConnAccess::may_be_truncated(const net::Conn& conn) noexcept {
  return conn.tls_ && !conn.tls_->got_close_notify();
}

}  // namespace net::detail
}  // namespace dunlin
