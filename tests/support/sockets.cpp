#include "support/sockets.hpp"

#include <charconv>

#include "net/internal/conn_access.hpp"

namespace test {

ConnPair connect_pair(const Context& ctx, std::string_view address) {
  net::Listener listener = must(net::listen(address));
  net::Conn client = must(net::dial(ctx, listener.address()));
  return {.client = std::move(client), .server = must(listener.accept(ctx))};
}

Result<std::string> read_some(const Context& ctx, net::Conn& conn) {
  std::string bytes(std::size_t{64} << 10, '\0');
  bytes.resize(DUNLIN_TRY(conn.read(ctx, bytes)));
  return bytes;
}

Result<std::string> read_to_end(const Context& ctx, net::Conn& conn) {
  for (std::string all;;) {
    const Result<std::string> piece = read_some(ctx, conn);
    if (!piece && piece.error() == Errc::eof) return all;
    all += DUNLIN_TRY(piece);
  }
}

void reset(net::Conn& conn) {
  conn.abort();
}

std::string counted_bytes(std::size_t size, unsigned seed) {
  constexpr std::size_t width = 24;
  const std::string prefix = fmt::format("{:x}.", seed);
  std::string bytes;
  for (std::size_t count = 0; bytes.size() < size; ++count) {
    bytes.append(prefix).append(width, ' ');  // a format for each would take seconds under TSan
    char* const end = bytes.data() + bytes.size();
    std::to_chars(end - width, end, count, 16);
  }
  bytes.resize(size);
  return bytes;
}

Serving::Serving(const Context& ctx, Serve serve, std::string_view address) : ctx_(ctx.with_cancel()) {
  net::Listener listener = must(net::listen(address));
  address_ = listener.address();
  running_.go([this, serve = std::move(serve), listener = std::move(listener)]() mutable {
    result_ = serve(ctx_, std::move(listener));
  });
}

Result<> Serving::stop() {
  begin_drain();
  running_.wait();
  return result_;
}

}  // namespace test
