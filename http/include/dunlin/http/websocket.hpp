/// @file
/// WebSocket (RFC 6455), for servers and clients.
#pragma once

#include <dunlin/http/forward_proxy.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>
#include <dunlin/net/tls.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http::detail::ws {
struct Access;
class Link;
}  // namespace dunlin::http::detail::ws

namespace dunlin::http {

/// One whole WebSocket message, however many fragments it arrived in.
struct Message {
  /// The message's content.
  std::string data = {};
  /// True for a binary message. Otherwise the message is text, and `data` is valid UTF-8.
  bool binary = false;

  /// Compares the content and the kind.
  friend bool operator==(const Message&, const Message&) = default;
};

/// Why a WebSocket was closed. The constants are the standard codes. Codes from 4000 to 4999 are for your application.
struct CloseStatus {
  static constexpr int normal = 1000;            ///< The connection has served its purpose.
  static constexpr int going_away = 1001;        ///< The server is shutting down, or the browser left the page.
  static constexpr int protocol_error = 1002;    ///< The other side broke the rules of RFC 6455.
  static constexpr int unsupported_data = 1003;  ///< The receiver does not accept this kind of message.
  static constexpr int no_code = 1005;           ///< The peer's Close frame had no code. This code is never sent.
  static constexpr int abnormal = 1006;          ///< The connection ended without a Close frame. Never sent.
  static constexpr int invalid_text = 1007;      ///< A text message was not valid UTF-8.
  static constexpr int policy_violation = 1008;  ///< The application refused, or a subscriber was too slow.
  static constexpr int too_large = 1009;         ///< A message was longer than the receiver allows.
  static constexpr int internal_error = 1011;    ///< The handler failed or panicked.
  static constexpr int try_again_later = 1013;   ///< The server had no memory for a message, or a hub had a gap.

  int code = normal;        ///< One of the codes above, or your application's own.
  std::string reason = {};  ///< An explanation for people, which may be empty.

  /// Compares the code and the reason.
  friend bool operator==(const CloseStatus&, const CloseStatus&) = default;
};

/// One end of a WebSocket connection, from `http::websocket` on a server or `dial_websocket` on a client.
///
/// A WebSocket is a handle: its copies share the connection. Any goroutine may use a copy, even after the connection
/// has ended.
///
/// dunlin answers pings and the peer's Close in the background. But it stops reading while two messages are waiting for
/// `recv`, so a program that only sends should call `ignore_messages`.
class WebSocket {
 public:
  /// Sends one text message, and waits while the peer is slow. Messages never interleave, and each goroutine's messages
  /// keep their order.
  ///
  /// If `ctx` is cancelled during the wait, `send` fails and the connection ends, because nothing can follow half a
  /// message. It fails with `Errc::closed` once a close has begun, and with `std::errc::illegal_byte_sequence` if
  /// `text` is not UTF-8.
  [[nodiscard]] Result<> send(const Context& ctx, std::string_view text) const;

  /// Sends one binary message, which may hold any bytes. It waits and fails as `send` does.
  [[nodiscard]] Result<> send_binary(const Context& ctx, std::string_view bytes) const;

  /// Sends `message` as text or as binary, whichever it is. It waits and fails as the overload for text does.
  [[nodiscard]] Result<> send(const Context& ctx, const Message& message) const;

  /// Waits for the next message, and returns it. Fails with the context's error if `ctx` is cancelled, and then loses
  /// nothing.
  ///
  /// When no more messages can come, it fails with `Errc::eof` if the peer closed, with `Errc::closed` if this side
  /// closed, and otherwise with the error that ended the connection.
  [[nodiscard]] Result<Message> recv(const Context& ctx) const;

  /// Drops every message that the peer sends. Call this if you never call `recv`, so that unread messages cannot hold
  /// up the peer's pings and Close.
  void ignore_messages() const;

  /// Begins the closing handshake, after everything that has been sent, and does not wait for it. Only the first call
  /// has an effect.
  ///
  /// Messages that arrive later are dropped. `reason` is cut to 123 bytes. Panics if the protocol does not allow `code`
  /// to be sent.
  void close(int code = CloseStatus::normal, std::string_view reason = {}) const;

  /// Resets the connection at once, with no closing handshake.
  void abort() const;

  /// Waits until the connection has ended, and returns why. Fails with the context's error if `ctx` is cancelled first.
  /// Do not call this from a function of WebSocketHandlers.
  [[nodiscard]] Result<CloseStatus> wait(const Context& ctx) const;

  /// Returns the code and the reason of the first Close frame from either side, or nothing while the connection is
  /// open.
  [[nodiscard]] std::optional<CloseStatus> close_status() const;

  /// Returns the subprotocol that the two sides agreed on, or an empty string.
  [[nodiscard]] std::string_view protocol() const noexcept;

  /// Returns the peer's address.
  [[nodiscard]] const net::Address& remote_address() const noexcept;

  /// Returns true if both are handles of the same connection.
  friend bool operator==(const WebSocket&, const WebSocket&) = default;

 private:
  friend struct detail::ws::Access;
  explicit WebSocket(std::shared_ptr<detail::ws::Link> link) noexcept : link_(std::move(link)) {}

  std::shared_ptr<detail::ws::Link> link_;
};

/// The limits of one WebSocket. Every limit is on by default. `Duration::max()` turns a timeout off.
struct WebSocketLimits {
  /// The most bytes in a message from the peer, once it is inflated. A longer message closes the connection with code
  /// 1009.
  std::size_t max_message = std::size_t{1} << 20;
  /// dunlin pings a peer that has been silent for this long.
  Duration ping_interval = 30s;
  /// dunlin drops a peer that stays silent for this long after a ping.
  Duration pong_timeout = 30s;
  /// How long dunlin waits for the peer to make room for each 256 KiB. It then resets the connection.
  Duration write_timeout = 30s;
  /// The time limit for the whole closing handshake.
  Duration close_timeout = 5s;

  /// Compares every field.
  friend bool operator==(const WebSocketLimits&, const WebSocketLimits&) = default;
};

/// Options for `http::websocket` and `hibernating_websocket`.
struct WebSocketOptions {
  /// The subprotocols that the server speaks, the most preferred first. A client that offers none of them is accepted
  /// without a subprotocol.
  std::vector<std::string> protocols = {};
  /// Other origins whose pages may connect, such as `https://app.example.com`, or `*` for any.
  ///
  /// By default, a request whose Origin is not the request's own host gets a 403. The reason is that a browser sends
  /// its user's cookies from any site's page.
  std::vector<std::string> origins = {};
  /// The limits of each connection.
  WebSocketLimits limits = {};
  /// Compresses messages for clients that offer permessage-deflate, as browsers do. That takes CPU time for each
  /// message, and no memory between messages.
  bool compress = false;
};

/// The function that serves one WebSocket. Its context has the request's values. The context is cancelled when the
/// connection ends, or when `ServeOptions::drain_timeout` runs out during a shutdown.
using WebSocketLoop = std::move_only_function<Result<>(const Context&, const WebSocket&)>;

/// Makes the response that turns `request` into a WebSocket, which the function `loop` then serves.
///
/// ```cpp
/// return http::websocket(req, [](const Context& ctx, const http::WebSocket& socket) -> Result<> {
///   for (;;) {
///     const http::Message message = DUNLIN_TRY(socket.recv(ctx));
///     DUNLIN_TRY(socket.send(ctx, message));
///   }
/// });
/// ```
///
/// If the request is not an acceptable handshake, the response is a 400, 403, 405 or 426 instead. Panics if `loop` is
/// empty, a subprotocol's name is not a valid HTTP token, or a timeout is not above zero.
///
/// `loop` runs after the handler and the middleware have returned, so it must own what it captures. The request lasts
/// until `loop` returns. The server closes the connection with one of these codes:
/// - 1000 if `loop` returns success.
/// - 1008, with the error's message, if `loop` returns an `http::fail` below 500.
/// - 1011 if `loop` throws, or returns another error that is not simply the end of the connection.
/// - 1001 if the server shuts down first.
[[nodiscard]] Response websocket(const Request& request, const WebSocketOptions& options, WebSocketLoop loop);

/// Makes a WebSocket response with the default options.
[[nodiscard]] inline Response websocket(const Request& request, WebSocketLoop loop) {
  return websocket(request, {}, std::move(loop));
}

/// The functions that serve a `hibernating_websocket`. You may leave any of them out.
///
/// They are called one at a time, may wait, and must own what they capture. Their contexts and their errors work as for
/// `http::websocket`. The server reads nothing while one of them runs, but a disconnection still cancels its context.
struct WebSocketHandlers {
  /// Called first. The request lasts until this function returns. The client learns that it is connected only then, or
  /// when something is sent.
  WebSocketLoop on_open = {};
  /// Called for each message. Return success to keep the connection open.
  std::move_only_function<Result<>(const Context&, const WebSocket&, Message)> on_message = {};
  /// Called once when the connection has ended, unless `on_open` failed. Its context is cancelled only when
  /// `ServeOptions::drain_timeout` runs out during a shutdown.
  std::move_only_function<void(const Context&, const WebSocket&, const CloseStatus&)> on_close = {};
};

/// Like `http::websocket`, but for connections that are mostly silent. The connection hibernates: between messages, it
/// holds no stack and no buffer. It refuses requests and panics for bad options as `http::websocket` does.
[[nodiscard]] Response hibernating_websocket(const Request& request, const WebSocketOptions& options,
                                             WebSocketHandlers handlers);

/// Makes a hibernating WebSocket response with the default options.
[[nodiscard]] inline Response hibernating_websocket(const Request& request, WebSocketHandlers handlers) {
  return hibernating_websocket(request, {}, std::move(handlers));
}

/// Options for `dial_websocket` and `connect_websocket`.
struct WebSocketClientOptions {
  /// The subprotocols to offer. The server may choose none of them.
  std::vector<std::string> protocols = {};
  /// Further headers for the opening request, such as Authorization or Origin.
  Headers headers = {};
  /// The TLS settings for a wss URL.
  net::TlsClient tls = {};
  /// The time limit from the start of the call to the server's answer.
  Duration handshake_timeout = 10s;
  /// The limits of the connection.
  WebSocketLimits limits = {};
  /// The forward proxies to ask for a tunnel. If this is not set, they come from the environment.
  std::optional<ForwardProxy> proxy = {};
  /// Offers to compress messages, with permessage-deflate. The server may decline.
  bool compress = false;
};

/// Connects to a WebSocket server at a ws or wss URL. An http or https URL works too.
///
/// It waits for the handshake, and fails with the context's error if `ctx` is cancelled first. Cancelling `ctx` has no
/// effect once the call has returned. If the server answers with any status but 101, even a redirect, the error is
/// `std::errc::protocol_error`.
///
/// Destroying the last copy of the WebSocket closes the connection.
[[nodiscard]] Result<WebSocket> dial_websocket(const Context& ctx, std::string_view url,
                                               const WebSocketClientOptions& options = {});

/// Like `dial_websocket`, but does the handshake on `conn`. It uses the connection as it is, and adds no TLS.
[[nodiscard]] Result<WebSocket> connect_websocket(const Context& ctx, net::Conn conn, std::string_view url,
                                                  const WebSocketClientOptions& options = {});

}  // namespace dunlin::http
