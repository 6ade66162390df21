#include "server/exchange/tunnel.hpp"

#include <dunlin/detail/recover.hpp>
#include <dunlin/http/tunnel.hpp>

#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/framed_writer.hpp"
#include "message/syntax.hpp"
#include "message/upgrade.hpp"
#include "server/exchange/tenancy.hpp"

namespace dunlin::http::detail {
namespace {

/// It adds the idle timeout to a protocol's own reading and writing.
class TimedTunnel final : public http::Tunnel {
 public:
  using Read = FunctionRef<Result<std::size_t>(const Context&, std::span<char>)>;
  using Write = FunctionRef<Result<>(const Context&, std::string_view)>;
  using CloseWrite = FunctionRef<Result<>(const Context&)>;

  TimedTunnel(Read reads, Write writes, CloseWrite closes, Duration idle_timeout) noexcept
      : read_(reads), write_(writes), close_write_(closes), idle_timeout_(idle_timeout) {}

  /// A loop that stops at the client's eof has not failed, and what it wrote must still arrive.
  Result<> run(const Context& ctx, http::TunnelFunction function) {
    Result<> result = function(ctx, *this);
    return !result && result.error() == Errc::eof && has_read_all_ ? Result<>() : result;
  }

  Result<std::size_t> read(const Context& ctx, std::span<char> buffer) override {
    for (TimePoint since = now();;) {
      Result<std::size_t> count = read_(ctx.with_deadline(later(since, idle_timeout_)), buffer);
      if (!count && count.error() == Errc::eof) has_read_all_ = true;
      if (count || count.error() != Errc::deadline_exceeded || ctx.done()) return count;
      const TimePoint written_at = std::min(written_at_.load(), now());
      if (written_at <= since) return fail(std::errc::timed_out, "the tunnel was idle for too long");
      since = written_at;
    }
  }

  Result<> write(const Context& ctx, std::string_view bytes) override {
    if (has_written_all_) return fail(Errc::closed);
    written_at_ = never;
    Result<> written = write_(ctx, bytes);
    written_at_ = now();
    return written;
  }

  [[nodiscard]] bool has_written_all() const noexcept { return has_written_all_; }

  Result<> close_write(const Context& ctx) override {
    return std::exchange(has_written_all_, true) ? Result<>() : close_write_(ctx);
  }

 private:
  const Read read_;
  const Write write_;
  const CloseWrite close_write_;
  const Duration idle_timeout_;
  std::atomic<TimePoint> written_at_{};  // `never` during a write
  bool has_read_all_ = false;            // the reader's
  bool has_written_all_ = false;         // the writer's
};

/// The ways in which a tunnel's peers end it, which are counted and not logged.
bool is_a_peers_doing(const Error& error) noexcept {
  return error == Errc::eof || error == Errc::closed || error == Errc::canceled || error == Errc::deadline_exceeded ||
         error == std::errc::timed_out || error == std::errc::connection_reset || error == std::errc::broken_pipe;
}

class TunnelUpgrade final : public Upgrade {
 public:
  explicit TunnelUpgrade(http::TunnelFunction run) : run_(std::move(run)) {
    if (!run_) throw std::invalid_argument("a tunnel needs a function");
  }

  void take_over(Handover& handover) override {
    Transport& transport = handover.transport;
    handover.delivery.complete = false;
    if (!transport.flush()) return;
    // The input stays where it is, since the request has views of it.
    const auto read = [&](const Context& ctx, std::span<char> buffer) -> Result<std::size_t> {
      return transport.input.empty() ? transport.conn().read(ctx, buffer) : transport.input.take(buffer);
    };
    const auto write = [&](const Context& ctx, std::string_view bytes) { return transport.flush(ctx, bytes); };
    const http::ServeOptions& options = handover.tenancy.server().options;
    const auto close_write = [&](const Context& ctx) {
      return ConnAccess::close_write(transport.conn(), ctx.with_timeout(options.write_timeout));
    };
    TimedTunnel tunnel(read, write, close_write, options.idle_timeout);

    const auto whose = [&] {
      return fmt::format("the tunnel of {} {}", handover.request.method(), handover.request.host());
    };
    const Context ctx = RequestAccess::with_values(handover.request, handover.tenancy.context());
    Result<> result;
    const Result<> survived = recover([&] { result = tunnel.run(ctx, std::move(run_)); }, whose, &ctx);
    handover.delivery.complete = survived && result;
    if (handover.delivery.complete) return finish(transport, tunnel.has_written_all());
    transport.abort();
    if (result) return;
    is_a_peers_doing(result.error()) ? count_connection_error()
                                     : log_error(whose(), result.error(), LogLevel::error, &ctx);
  }

  http::Stream as_stream(http::Request& request, Duration idle_timeout) override {
    RequestAccess::head(request).max_body = SIZE_MAX;
    RequestAccess::head(request).body_timeout = Duration::max();
    return [run = std::move(run_), &request, idle_timeout](const Context& stream_ctx,
                                                           http::BodyWriter& out) mutable -> Result<> {
      const auto read = [&](const Context& ctx, std::span<char> buffer) {
        return request.body_reader().read(ctx, buffer);
      };
      const auto write = [&](const Context& ctx, std::string_view bytes) { return out.write(ctx, bytes); };
      const auto close_write = [&](const Context& /*ctx*/) -> Result<> {
        static_cast<FramedWriter&>(out).end_early();  // no middleware has had the chance to wrap it
        return {};
      };
      TimedTunnel tunnel(read, write, close_write, idle_timeout);
      const Result<> result = tunnel.run(stream_ctx, std::move(run));
      return result || !is_a_peers_doing(result.error()) ? result : fail(Errc::canceled);
    };
  }

 private:
  /// Lingering reads into the input, and the access log has yet to see the request.
  void finish(Transport& transport, bool has_sent_fin) {
    request_bytes_ = std::move(transport.input);
    has_sent_fin ? transport.discard_input() : transport.linger();
  }

  http::TunnelFunction run_;
  Buffer request_bytes_;
};

http::Response with_tunnel(http::Response response, http::TunnelFunction run) {
  Upgrade::of(response.takeover).reset(new TunnelUpgrade(std::move(run)));
  return response;
}

bool asks_for(const http::Headers& headers, std::string_view name, std::string_view token) {
  return std::ranges::any_of(headers.all(name), [&](std::string_view list) { return has_token(list, token); });
}

}  // namespace

http::Response answer_connect(const http::ServeOptions& options, http::Request& request) {
  http::Response response = respond_as_handler(*options.connect, request);
  if (response.status / 100 != 2) return response;
  // A client would take whatever followed for the other end's bytes.
  if (!response.takeover)
    throw std::logic_error("to accept a CONNECT request, return http::tunnel(...), not a plain 2xx response");
  if (request.version() == "HTTP/2") {
    response.stream = Upgrade::of(response.takeover)->as_stream(request, options.idle_timeout);
  }
  return response;
}

}  // namespace dunlin::http::detail

namespace dunlin::http {

Response upgrade(const Request& request, std::string_view protocol, TunnelFunction run) {
  const Headers& headers = request.headers();
  if (request.version() != "HTTP/1.1") return detail::status_response(400, "an upgrade needs HTTP/1.1");
  if (!detail::asks_for(headers, "Upgrade", protocol) || !detail::asks_for(headers, "Connection", "upgrade")) {
    Response refusal = detail::status_response(426);
    refusal.headers.add("Upgrade", protocol);
    return refusal;
  }
  if (detail::RequestAccess::head(request).declared_size != 0 || headers.contains("Transfer-Encoding")) {
    return detail::status_response(400, "a request for an upgrade may not have a body");
  }
  return detail::with_tunnel({.status = 101, .headers = {{"Upgrade", protocol}, {"Connection", "Upgrade"}}},
                             std::move(run));
}

Response tunnel(const Request& request, TunnelFunction run) {
  if (request.method() != "CONNECT")
    throw std::invalid_argument("http::tunnel is only for CONNECT requests; to switch protocols, use http::upgrade");
  return detail::with_tunnel({}, std::move(run));
}

}  // namespace dunlin::http
