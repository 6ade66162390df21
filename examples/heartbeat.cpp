// A server for many devices that each send a line now and then, and are told its number: example-heartbeat [ADDRESS]
#include <dunlin/net.hpp>

using namespace dunlin;

namespace {

Result<net::OnInput> open_device(const Context& /*ctx*/, net::Conn& conn) {
  return [&conn, beats = 0](const Context& ctx) mutable -> Result<> {
    const Context soon = ctx.with_timeout(10s);
    net::Reader reader(conn, {.max_line = 256});
    do {
      DUNLIN_TRY(reader.read_line(soon));
      DUNLIN_TRY(conn.write(soon, fmt::format("{}\n", ++beats)));
    } while (reader.buffered() != 0);
    return {};  // until the next bytes, the connection has no stack
  };
}

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    net::Listener listener = DUNLIN_TRY(net::listen(argc > 1 ? argv[1] : "127.0.0.1:7000"));
    write_log("listening on {}", listener.address());
    return net::serve_hibernating(ctx, std::move(listener), open_device, {.idle_timeout = 10min});
  });
}
