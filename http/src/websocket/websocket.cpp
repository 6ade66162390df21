// The public handle.
#include <dunlin/http/hub.hpp>
#include <dunlin/http/websocket.hpp>

#include <stdexcept>

#include "core/internal/utf8.hpp"
#include "pubsub/topics.hpp"
#include "websocket/link.hpp"

namespace dunlin::http {

using detail::ws::Access;
using detail::ws::Opcode;

Result<> WebSocket::send(const Context& ctx, std::string_view text) const {
  if (!is_utf8(text)) {
    return dunlin::fail(std::errc::illegal_byte_sequence, "a text message must be UTF-8; send_binary takes any bytes");
  }
  return link_->send(ctx, Opcode::text, text);
}

Result<> WebSocket::send_binary(const Context& ctx, std::string_view bytes) const {
  return link_->send(ctx, Opcode::binary, bytes);
}

Result<> WebSocket::send(const Context& ctx, const Message& message) const {
  return message.binary ? send_binary(ctx, message.data) : send(ctx, message.data);
}

Result<Message> WebSocket::recv(const Context& ctx) const {
  return link_->recv(ctx);
}

void WebSocket::ignore_messages() const {
  link_->forgo_inbox();
}

void WebSocket::close(int code, std::string_view reason) const {
  if (!detail::ws::is_sendable_close_code(code)) {
    throw std::invalid_argument(
        fmt::format("{} is not a close code that may be sent; use 4000 to 4999 for your own codes", code));
  }
  link_->close({code, std::string(reason)}, Errc::closed);
}

void WebSocket::abort() const {
  link_->abort(Errc::closed);
}

Result<CloseStatus> WebSocket::wait(const Context& ctx) const {
  DUNLIN_TRY(link_->await_end(ctx));
  return link_->ending().status;
}

std::optional<CloseStatus> WebSocket::close_status() const {
  return link_->is_closing() ? std::optional(link_->ending().status) : std::nullopt;
}

std::string_view WebSocket::protocol() const noexcept {
  return link_->protocol();
}

const net::Address& WebSocket::remote_address() const noexcept {
  return link_->conn().remote_address();
}

void Hub::subscribe(std::string_view topic, const WebSocket& socket) const {
  const std::scoped_lock lock(topics_->mutex);
  Access::link(socket).join(topics_, topic);
}

void Hub::unsubscribe(std::string_view topic, const WebSocket& socket) const {
  const std::scoped_lock lock(topics_->mutex);
  Access::link(socket).leave(*topics_, topic);
}

}  // namespace dunlin::http
