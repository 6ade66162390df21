// What a protocol hands over to make an http::Request.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/priority.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/http_namespace.hpp>
#include <dunlin/net/conn.hpp>

#include <optional>
#include <string_view>

namespace dunlin::detail {
struct TracePosition;
}

namespace dunlin::http {
class Headers;
}

namespace dunlin::http::detail {

class TrustedProxies;

/// Views of bytes that outlive the Request. Nothing here has been decoded.
struct RequestHead {
  /// If so, reading it fails at once.
  [[nodiscard]] bool body_is_too_large() const noexcept { return declared_size > max_body; }

  std::string_view method;
  std::string_view target;
  std::string_view path;
  std::string_view query;
  std::string_view host;
  std::string_view version;
  std::string_view header_lines;    // "Name: value\r\n" for each field, already checked
  TimePoint deadline = never;       // the caller's own
  std::uint64_t declared_size = 0;  // of the body
  Duration waited = {};             // between being ready and its turn
  bool expects_continue = false;
  bool is_answered = false;  // the handler has returned
  bool is_endless = false;   // see Request::allow_endless_stream

  // These are the server's, until a route has others.
  Priority priority = Priority::normal;
  std::size_t max_body = 0;
  Duration body_timeout = {};
  const TrustedProxies* trusted_proxies = nullptr;

  const dunlin::detail::TracePosition* trace = nullptr;  // it joins a Context only when one is asked for
};

/// Where the parameters of the middleware or the handler that is running are found.
struct ParameterScope {
  std::string_view pattern;
  std::string_view path;  // not decoded
};

class BodySource {
 public:
  static constexpr std::size_t short_body = std::size_t{16} << 10;

  /// The next piece of the body, or nothing at its end. It is valid until the next piece is returned.
  virtual Result<std::string_view> next(const Context& ctx) = 0;
  /// Whether the last piece has been returned.
  [[nodiscard]] virtual bool finished() const noexcept = 0;
  /// Whether the rest has come, and is short, so that reading it whole would not wait.
  [[nodiscard]] virtual bool has_arrived() const { return finished(); }
  /// Once it has finished: a line for each, as in a head.
  [[nodiscard]] virtual std::string_view trailer_lines() const noexcept { return {}; }

 protected:
  ~BodySource() = default;
};

/// What is known of a caller before its handler has begun to watch it.
enum class Presence : std::uint8_t {
  present,
  finished,  // it has sent all that it will, and may or may not be reading
  gone,
};

/// Why a request is answered without its handler.
enum class Refusal : std::uint8_t { none, overload, caller_gone, no_thread };

/// Whoever sent a request. Any thread may use it.
class Caller {
 public:
  /// Has the server's values, and ends when its drain runs out.
  [[nodiscard]] virtual const Context& server_context() const noexcept = 0;
  /// A child of that, which also ends when the caller hangs up. It is made when it is first asked for.
  [[nodiscard]] virtual const Context& context() = 0;
  [[nodiscard]] virtual bool hung_up() const noexcept = 0;
  [[nodiscard]] virtual Presence presence() const noexcept { return hung_up() ? Presence::gone : Presence::present; }
  /// For the work of answering, which goes on after a hang-up that may be only a half-close.
  [[nodiscard]] virtual Context ignoring_hangup(const Context& ctx) const noexcept = 0;

  /// Sends a 1xx response, if the caller can take one.
  [[nodiscard]] virtual Result<> inform(int /*status*/, const http::Headers& /*headers*/) { return {}; }

  [[nodiscard]] virtual const net::Address& address() const noexcept = 0;
  [[nodiscard]] virtual std::optional<net::TlsInfo> tls() const = 0;

 protected:
  ~Caller() = default;
};

}  // namespace dunlin::http::detail
