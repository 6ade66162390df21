#include "server/connection.hpp"

#include <dunlin/detail/recover.hpp>

#include "message/failure.hpp"
#include "net/internal/time_waited.hpp"
#include "server/h1/exchange.hpp"
#include "server/h2/connection.hpp"

namespace dunlin::http::detail {
namespace {

/// Some clients send a CRLF or two after a body. That is not the start of a request.
constexpr std::size_t most_blank_bytes = 4;

}  // namespace

Connection::Connection(net::Conn accepted, Acceptor::Seat seat) : ServedConn(std::move(accepted), std::move(seat)) {
  if (server().metrics != nullptr) server().metrics->count_connection(1);
}

Connection::~Connection() {
  if (server().metrics != nullptr && seat().counts()) server().metrics->count_connection(-1);
}

bool Connection::serve(Event event) {
  Transport transport(conn(), server().options, context());
  switch (event) {
    case Event::start:
      wait_for_first_bytes(server().options.tls ? server().options.tls->options().handshake_timeout
                                                : server().options.header_timeout);
      break;
    case Event::input:
      if (server().options.tls && ConnAccess::is_plain(conn()) && !shake_hands(transport)) return false;
      do {
        if (!serve_input(transport)) return false;
      } while (ConnAccess::holds_end_of_input(conn()));
      break;
    case Event::stalled:
      if (!transport.flush()) return false;
      wait_at_most(server().options.idle_timeout);
      break;
    case Event::interrupt:
    case Event::nudge: break;
    case Event::timeout:
      // A request that came after the close would reset the rest away. Before the deadline, a newcomer is waiting.
      if (transport.has_unsent()) transport.linger(now() < deadline() ? Linger::briefly : Linger::until_delivered);
      return false;
  }
  return true;
}

/// Until its first bytes come, a connection hibernates with no TLS state at all. Returns whether HTTP/1 follows.
bool Connection::shake_hands(Transport& transport) {
  static const std::array<std::string, 3> all = {"h2", "http/1.1", "http/1.0"};
  const std::span protocols = std::span(all).subspan(server().options.http2 ? 0 : 1);
  const Result<> agreed =
      accept_tls(transport.context(), ConnAccess::state(*server().options.tls), conn(), drain(), protocols);
  if (agreed && conn().tls()->protocol == "h2") {
    h2::start(Tenancy(seat()), std::move(conn()), {});
    return false;
  }
  if (agreed) {
    wait_for_first_bytes(server().options.header_timeout);
    return true;
  }
  if (agreed.error() == Errc::eof) return false;
  count_connection_error();
  if (agreed.error() == std::errc::wrong_protocol_type) {
    const http::Response refusal = status_response(400, "this port speaks HTTPS");
    write_head(transport.output, refusal, {});
    transport.output.append(refusal.body);
  }
  if (agreed.error() != Errc::deadline_exceeded && !transport.context().done())
    transport.linger();  // so that the client can read why
  return false;
}

/// Answers the requests that have come. Returns whether the connection stays open.
bool Connection::serve_input(Transport& transport) {
  if (const Result<std::size_t> count = ConnAccess::try_read(conn(), transport.input); !count) {
    if (count.error() != Errc::eof) count_connection_error();
    std::ignore = transport.flush();  // a client that has half-closed may still be reading
    return false;
  }
  if (!has_request(transport.input)) return true;
  const TimePoint start = now();
  Timing timing{start, time_waited(transport.socket(), start, is_new_)};
  do {
    blank_bytes_ = 0;
    const bool is_first = is_new_;
    is_new_ = false;
    Exchange exchange(server(), transport, seat(), timing);
    if (const Result<> head = exchange.read_head(); !head) {
      if (!is_first || !pass_to_http2(transport)) exchange.refuse(head.error());
      return false;
    }
    if (!exchange.serve()) return false;
  } while (has_request(transport.input));

  const bool is_posted = transport.post();
  if (!is_posted && !transport.flush()) return false;
  wait_at_most(server().options.idle_timeout, is_posted && timing.clock != TimePoint() ? timing.clock : now());
  return true;
}

/// Without TLS, a client that knows of HTTP/2 beforehand sends a preface, which HTTP/1 takes for a bad head.
bool Connection::pass_to_http2(Transport& transport) {
  if (!server().options.http2 || server().options.tls || !transport.input.view().starts_with(h2::first_line))
    return false;
  h2::start(Tenancy(seat()), std::move(conn()), std::move(transport.input));
  return true;
}

bool Connection::has_request(Buffer& input) noexcept {
  const std::string_view bytes = input.view();
  if (bytes.empty()) return false;
  const std::size_t blanks = blank_bytes_ + bytes.size();
  if (blanks > most_blank_bytes || bytes.find_first_not_of("\r\n") != std::string_view::npos) return true;
  blank_bytes_ = blanks & 0x7f;
  return false;
}

}  // namespace dunlin::http::detail
