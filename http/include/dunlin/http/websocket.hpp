// WebSocket (RFC 6455), for servers and clients.
#pragma once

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

/// A whole message, however many fragments it came in.
struct Message {
  std::string data = {};
  /// Otherwise it is text, and valid UTF-8.
  bool binary = false;

  friend bool operator==(const Message&, const Message&) = default;
};

/// Why a WebSocket was closed. Codes from 4000 to 4999 are for applications.
struct CloseStatus {
  static constexpr int normal = 1000;
  static constexpr int going_away = 1001;
  static constexpr int protocol_error = 1002;
  static constexpr int unsupported_data = 1003;
  static constexpr int no_code = 1005;   // the peer gave none
  static constexpr int abnormal = 1006;  // the connection ended without a Close frame
  static constexpr int invalid_text = 1007;
  static constexpr int policy_violation = 1008;
  static constexpr int too_large = 1009;
  static constexpr int internal_error = 1011;
  static constexpr int try_again_later = 1013;

  int code = normal;
  std::string reason = {};

  friend bool operator==(const CloseStatus&, const CloseStatus&) = default;
};

/// One end of a connection. It is a handle: copies share the connection, and any goroutine may use one, also after
/// the connection has ended. Pings and the peer's Close are answered in the background, unless they are behind
/// two messages that have not been received.
class WebSocket {
 public:
  /// Sends one text message. Messages never interleave, and each goroutine's keep their order. It parks while the peer
  /// is slow; if the context ends then, so does the connection, since nothing can follow half a message.
  /// Fails with `Errc::closed` once a close has begun, and with `std::errc::illegal_byte_sequence` unless it is UTF-8.
  [[nodiscard]] Result<> send(const Context& ctx, std::string_view text) const;
  [[nodiscard]] Result<> send_binary(const Context& ctx, std::string_view bytes) const;
  [[nodiscard]] Result<> send(const Context& ctx, const Message& message) const;

  /// Parks for the next message. One whose context ended loses nothing. When no more can come it fails: with
  /// `Errc::eof` if the peer closed, `Errc::closed` if this side did, and otherwise with what went wrong.
  [[nodiscard]] Result<Message> recv(const Context& ctx) const;

  /// For a program that only sends: drops what the peer sends, so that it cannot hold up what follows it.
  void ignore_messages() const;

  /// Begins the closing handshake, behind all that has been sent, and does not wait for it. Messages that come later
  /// are dropped. Only the first call counts. A reason is cut to 123 bytes. Panics if `code` may not be sent.
  void close(int code = CloseStatus::normal, std::string_view reason = {}) const;
  /// Resets the connection, with no handshake.
  void abort() const;

  /// Parks until the connection has ended, or fails with the context's error. Not for a `WebSocketHandlers` function.
  [[nodiscard]] Result<CloseStatus> wait(const Context& ctx) const;

  /// That of the first Close frame, from either side. Nothing while the connection is open.
  [[nodiscard]] std::optional<CloseStatus> close_status() const;

  /// The subprotocol that was agreed on, or nothing.
  [[nodiscard]] std::string_view protocol() const noexcept;
  [[nodiscard]] const net::Address& remote_address() const noexcept;

  /// Whether they are handles of one connection.
  friend bool operator==(const WebSocket&, const WebSocket&) = default;

 private:
  friend struct detail::ws::Access;
  explicit WebSocket(std::shared_ptr<detail::ws::Link> link) noexcept : link_(std::move(link)) {}

  std::shared_ptr<detail::ws::Link> link_;
};

/// Every limit is on. `Duration::max()` lifts a timeout.
struct WebSocketLimits {
  /// A longer message from the peer closes the connection with 1009.
  std::size_t max_message = std::size_t{1} << 20;
  /// A peer that has been silent for this long is pinged.
  Duration ping_interval = 30s;
  /// If it stays silent for this long after that, it is dropped.
  Duration pong_timeout = 30s;
  /// For the peer to make room for each 256 KiB.
  Duration write_timeout = 30s;
  /// For the whole closing handshake.
  Duration close_timeout = 5s;

  friend bool operator==(const WebSocketLimits&, const WebSocketLimits&) = default;
};

struct WebSocketOptions {
  /// Subprotocols, the most preferred first. A client that offers none of them is accepted without one.
  std::vector<std::string> protocols = {};
  /// A browser sends its user's cookies from any site's page, so one whose Origin is not the request's own host gets a
  /// 403. These are let in too: such as "https://app.example.com", or "*" for any.
  std::vector<std::string> origins = {};
  WebSocketLimits limits = {};
};

/// Its Context has the request's values, and ends with the connection or when the server's drain runs out.
using WebSocketLoop = std::move_only_function<Result<>(const Context&, const WebSocket&)>;

/// The response that turns `request` into a WebSocket, or that refuses it: 400, 403, 405 or 426.
/// Panics if the options make no sense.
///
/// As with `stream`, `loop` runs after the handler and the middleware have returned, and the request lasts until it
/// returns. That closes the connection: with 1000, or with 1008 and its message for an `http::fail` below 500, or with
/// 1011 for a panic or an error that is not the connection's own end. A drain closes it with 1001.
[[nodiscard]] Response websocket(const Request& request, const WebSocketOptions& options, WebSocketLoop loop);

[[nodiscard]] inline Response websocket(const Request& request, WebSocketLoop loop) {
  return websocket(request, {}, std::move(loop));
}

/// They are called one at a time, may park, and must own what they capture. Any may be left out. Their Contexts and
/// their errors are as a WebSocketLoop's. Nothing is read while one runs, but a hang-up still ends its Context.
struct WebSocketHandlers {
  /// The request lasts until it returns. The client hears that it is connected only then, or when something is sent.
  WebSocketLoop on_open = {};
  std::move_only_function<Result<>(const Context&, const WebSocket&, Message)> on_message = {};
  /// Once, unless `on_open` failed. Its Context ends only when the server's drain runs out.
  std::move_only_function<void(const Context&, const WebSocket&, const CloseStatus&)> on_close = {};
};

/// As `websocket`, for connections that are mostly silent: between messages, each holds no stack and no buffer.
[[nodiscard]] Response hibernating_websocket(const Request& request, const WebSocketOptions& options,
                                             WebSocketHandlers handlers);

[[nodiscard]] inline Response hibernating_websocket(const Request& request, WebSocketHandlers handlers) {
  return hibernating_websocket(request, {}, std::move(handlers));
}

struct WebSocketClientOptions {
  /// Subprotocols to offer. The server may choose none.
  std::vector<std::string> protocols = {};
  /// For the opening request, such as Authorization or Origin.
  Headers headers = {};
  net::TlsClient tls = {};
  /// From the start of the call to the server's answer.
  Duration handshake_timeout = 10s;
  WebSocketLimits limits = {};
};

/// Connects to "ws://host/path" or "wss://host/path"; http and https do as well. It parks, and `ctx` has no more say
/// once it has returned. A server that answers with another status, a redirect included, gives
/// `std::errc::protocol_error`. Dropping the last handle closes the connection.
[[nodiscard]] Result<WebSocket> dial_websocket(const Context& ctx, std::string_view url,
                                               const WebSocketClientOptions& options = {});

/// The same over `conn`, which is used as it is, with or without TLS.
[[nodiscard]] Result<WebSocket> connect_websocket(const Context& ctx, net::Conn conn, std::string_view url,
                                                  const WebSocketClientOptions& options = {});

}  // namespace dunlin::http
