// A TCP echo server: example-echo [ADDRESS]
#include <dunlin/net.hpp>

#include <array>
#include <cstdio>

using namespace dunlin;

namespace {

Result<> echo(const Context& ctx, net::Conn conn) {
  const Context until_drain = draining(ctx);  // a client that is silent does not hold up a shutdown
  std::array<char, 1024> buffer{};
  for (;;) {
    const std::size_t count = DUNLIN_TRY(conn.read(until_drain.with_timeout(60s), buffer));
    DUNLIN_TRY(conn.write(ctx.with_timeout(60s), {buffer.data(), count}));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    net::Listener listener = DUNLIN_TRY(net::listen(argc > 1 ? argv[1] : "127.0.0.1:7000"));
    write_log("echoing on {}", listener.address());
    return net::serve(ctx, std::move(listener), echo);
  });
}
