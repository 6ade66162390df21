#include "handlers/proxy/relay.hpp"

#include <dunlin/core/err_group.hpp>

#include "client/reply_stream.hpp"
#include "handlers/proxy/fields.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/grpc_rules.hpp"
#include "net/internal/conn_access.hpp"

namespace dunlin::http::detail {
namespace {

constexpr std::size_t tunnel_read_size = std::size_t{15} << 10;

/// Follows the lengths in a stream of gRPC messages, so that a stream with no end still has a limit.
class MessageMeter {
 public:
  explicit MessageMeter(std::size_t most) noexcept : most_(most) {}

  Result<> take(std::string_view bytes) {
    while (!bytes.empty()) {
      if (prefix_seen_ < prefix_size) {
        left_ = prefix_seen_++ == 0 ? 0 : left_ << 8 | static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        if (prefix_seen_ < prefix_size) continue;
        if (left_ > most_) return http::fail(413, fmt::format("a message is larger than {} bytes", most_));
      }
      const std::size_t count = std::min(left_, bytes.size());
      bytes.remove_prefix(count);
      left_ -= count;
      if (left_ == 0) prefix_seen_ = 0;
    }
    return {};
  }

 private:
  static constexpr int prefix_size = 5;  // a flag, and the length

  std::size_t most_;
  int prefix_seen_ = 0;
  std::size_t left_ = 0;
};

Result<> relay_request(const Context& ctx, http::Request& from, http::BodyWriter& to,
                       std::optional<MessageMeter> meter) {
  for (BodySource& body = RequestAccess::as_source(from.body_reader());;) {
    const std::string_view piece = DUNLIN_TRY(body.next(ctx));
    if (piece.empty()) break;
    if (meter) DUNLIN_TRY(meter->take(piece));
    DUNLIN_TRY(to.write(ctx, piece));
  }
  // Middleware has not seen the trailers, and some servers take them for headers.
  http::Headers trailers;
  for (const http::Field field : from.trailers()) {
    if (!from.headers().contains(field.name) && !tells_of_origin(field.name)) trailers.add(field.name, field.value);
  }
  if (!trailers.empty()) std::ignore = to.set_trailers(trailers);
  return {};
}

Result<> relay_reply(const Context& ctx, http::ReplyBody& from, http::BodyWriter& to) {
  for (;;) {
    const std::string_view piece = DUNLIN_TRY(from.read_piece(ctx));
    if (piece.empty()) break;
    DUNLIN_TRY(to.write(ctx, piece));
  }
  // The body is whole without them, if a middleware's writer cannot take them.
  if (const http::Headers trailers = from.trailers(); !trailers.empty()) std::ignore = to.set_trailers(trailers);
  return {};
}

/// HTTP/2 allows trailers after a Content-Length, and HTTP/1 does not.
void make_room_for_trailers(http::Headers& headers, bool is_for_grpc) {
  if (is_for_grpc || headers.contains("Trailer")) headers.remove("Content-Length");
}

}  // namespace

Result<> attach_request_body(http::ClientRequest& outgoing, http::Request& request,
                             std::optional<std::size_t> max_message) {
  const BodySource& source = RequestAccess::as_source(request.body_reader());
  if (source.finished() && request.trailers().empty()) return {};
  // A body that is in hand leaves with the head, and can be sent again.
  if (source.has_arrived() && request.trailers().empty()) {
    const std::string_view body = DUNLIN_TRY(request.body());
    if (max_message) DUNLIN_TRY(MessageMeter(*max_message).take(body));
    outgoing.body = body;
    return {};
  }
  make_room_for_trailers(outgoing.headers, max_message || !request.trailers().empty());
  outgoing.stream = [&request, max_message](const Context& ctx, http::BodyWriter& out) {
    return relay_request(ctx, request, out, max_message ? std::optional(MessageMeter(*max_message)) : std::nullopt);
  };
  return {};
}

Result<> attach_reply_body(const Context& ctx, http::Response& response, http::ReplyBody body, bool is_for_grpc) {
  if (ReplyStream::of(body).source->has_arrived()) {
    response.body = DUNLIN_TRY(body.read_all(ctx));
    response.trailers = body.trailers();
    return {};
  }
  make_room_for_trailers(response.headers, is_for_grpc);
  response.stream = [from = std::move(body), is_for_grpc](const Context& until, http::BodyWriter& out) mutable {
    Result<> relayed = relay_reply(until, from, out);
    if (!relayed && is_for_grpc) {
      const Error& error = relayed.error();
      std::ignore = out.set_trailers(is_status(error) ? grpc_status_for(http::status_of(error), error.message())
                                                      : grpc_status_for(502, {}));
    }
    return relayed;
  };
  return {};
}

Result<> relay_tunnel(const Context& ctx, http::Tunnel& caller, http::UpgradedConn& upstream, Duration timeout) {
  if (!upstream.first_bytes.empty()) DUNLIN_TRY(caller.write(ctx, std::exchange(upstream.first_bytes, {})));
  const CancelContext upstream_finished = ctx.with_cancel();
  std::atomic<TimePoint> heard_at = now();  // `never` while the caller is being written to
  ErrGroup ways(ctx);
  ways.go([&](const Context& until) -> Result<> {
    const Defer finish([&] { upstream_finished.cancel(); });
    for (;;) {
      Buffer input;
      const Result<std::size_t> count = ConnAccess::read(upstream.conn, until, input);
      if (!count) return count.error() == Errc::eof ? caller.close_write(until) : fail(count.error());
      heard_at = never;
      DUNLIN_TRY(caller.write(until, input.view()));
      heard_at = now();
    }
  });
  ways.go([&](const Context& until) -> Result<> {
    Buffer space;
    const std::span<char> room = space.reserve(tunnel_read_size);
    Result<> sent;
    for (Result<std::size_t> count; (count = caller.read(until, room)) || count.error() != Errc::eof;) {
      if (!count) return fail(count.error());
      if (sent) sent = upstream.conn.write(until.with_timeout(timeout), {room.data(), *count});
      // If the upstream has closed, a failure here would reset its last bytes away on their way to the caller.
      if (!sent && sent.error() != std::errc::broken_pipe) return sent;
      if (!sent && upstream_finished.done()) return {};
    }
    std::ignore = upstream.conn.close_write();
    // The server's idle timeout is kept by reads from the caller, so from here on the tunnel needs another.
    for (;;) {
      upstream_finished.with_timeout(timeout).wait();
      if (upstream_finished.done()) return {};
      if (now() - std::min(heard_at.load(), now()) >= timeout) return fail(std::errc::timed_out);
    }
  });
  return ways.wait();
}

}  // namespace dunlin::http::detail
