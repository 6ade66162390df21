// The code of docs/networking.md and docs/tls.md.

#include <dunlin/http.hpp>
#include <dunlin/net.hpp>

#include <unistd.h>

#include <array>

namespace networking_page {

using namespace dunlin;

Result<std::size_t> connections(const Context& ctx, std::span<char> buffer) {
  // [connections]
  net::Conn conn = DUNLIN_TRY(net::dial(ctx, "127.0.0.1:7000"));            // move-only; closed by its destructor
  DUNLIN_TRY(conn.write(ctx, "ping\n"));                                    // writes everything, or fails
  std::size_t count = DUNLIN_TRY(conn.read(ctx.with_timeout(5s), buffer));  // at least one byte, or Errc::eof

  net::Reader reader(conn, {.max_line = 4096});
  std::string line = DUNLIN_TRY(reader.read_line(ctx));  // Reader also has read_exact and read
  // [/connections]
  return count + line.size();
}

Result<ssize_t> foreign_descriptor(const Context& ctx, int fd, std::span<char> buffer) {
  // [descriptors]
  DUNLIN_TRY(net::wait_readable(ctx, fd));                   // or net::wait_writable
  ssize_t count = ::read(fd, buffer.data(), buffer.size());  // fd must be non-blocking; on EAGAIN, wait again
  // [/descriptors]
  return count;
}

Result<> server(const Context& ctx) {
  // [server]
  return net::serve(ctx, "127.0.0.1:7000", [](const Context& until, net::Conn conn) {
    return conn.write(until, fmt::format("Hello, {}!\n", conn.remote_address()));
  });
  // [/server]
}

Result<std::size_t> next_command(const Context& ctx, net::Conn& conn, std::span<char> buffer) {
  // [draining]
  const std::size_t count = DUNLIN_TRY(conn.read(draining(ctx), buffer));  // fails as soon as the drain begins
  // [/draining]
  return count;
}

Result<> hibernating(const Context& ctx) {
  // [hibernating]
  return net::serve_hibernating(ctx, "127.0.0.1:7000", [](const Context&, net::Conn& conn) -> Result<net::OnInput> {
    return [&conn, total = 0UZ](const Context& until) mutable -> Result<> {  // called whenever bytes arrive
      std::array<char, 512> buffer;
      total += DUNLIN_TRY(conn.read(until, buffer));
      return conn.write(until, fmt::format("{} so far\n", total));
    };
  });
  // [/hibernating]
}

Result<> tls_server(const Context& ctx, const http::Router& app) {
  // [tls-server]
  net::TlsServer tls = DUNLIN_TRY(net::TlsServer::load(ctx, {.certificates = {{"cert.pem", "key.pem"}}}));
  return http::serve(ctx, "127.0.0.1:8443", app, {.tls = tls});
  // [/tls-server]
}

Result<> tls_client(const Context& ctx) {
  // [tls-client]
  net::TlsClient tls = DUNLIN_TRY(net::TlsClient::load(ctx, {.ca_file = "ca.pem"}));
  net::Conn conn = DUNLIN_TRY(tls.dial(ctx, "db.internal:5433"));  // or tls.connect(ctx, conn, host)
  const http::Client client({.tls = tls});
  // [/tls-client]
  return {};
}

Result<> pooled(const Context& ctx) {
  // [pool]
  const net::Pool<net::Conn> pool(
      [](const Context& until, std::string_view address) { return net::dial(until, address); },
      {.max_connections = 8, .name = "cache"});
  auto lease = DUNLIN_TRY(pool.take(ctx, "127.0.0.1:11211"));  // waits while all eight are in use
  DUNLIN_TRY(lease->write(ctx, "flush_all noreply\r\n"));
  lease.keep();  // the connection may be used again
  // [/pool]
  return {};
}

}  // namespace networking_page
