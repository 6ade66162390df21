// A UDP echo server: example-udp-echo [ADDRESS]
#include <dunlin/net.hpp>

using namespace dunlin;

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    // [echo]
    net::PacketConn conn = DUNLIN_TRY(net::listen_udp(ctx, argc > 1 ? argv[1] : "127.0.0.1:7000"));
    write_log("echoing on {}", conn.address());
    net::PacketBuffer buffer;
    for (;;) {
      const Result<std::span<net::Packet>> packets = conn.read(ctx, buffer);
      if (!packets) return ctx.done() ? Result<>() : fail(packets.error());
      std::ignore = conn.write(ctx, *packets);  // a peer that cannot be reached must not stop the server
    }
    // [/echo]
  });
}
