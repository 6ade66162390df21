#include <arpa/inet.h>
#include <sys/socket.h>

#include "support/allocations.hpp"
#include "support/http.hpp"

#ifndef DUNLIN_SANITIZED

namespace test {
namespace {

/// It allocates nothing itself, and blocks its thread.
class BareClient {
 public:
  explicit BareClient(const net::Address& address) : fd_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in server{AF_INET, htons(address.port()), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(connect(fd_.get(), reinterpret_cast<const sockaddr*>(&server), sizeof server), 0);
  }

  /// The whole process's, over hundreds of requests.
  [[nodiscard]] std::size_t allocations_for(std::string_view bytes) const {
    const std::size_t before = allocations_of_the_process();
    for (int i = 0; i < 300; ++i) {
      std::array<char, 1024> reply{};
      if (write(fd_.get(), bytes.data(), bytes.size()) < 0 || read(fd_.get(), reply.data(), reply.size() - 1) < 0 ||
          !std::string_view(reply.data()).starts_with("HTTP/1.1 200 OK")) {
        throw std::runtime_error("a request failed");
      }
    }
    return allocations_of_the_process() - before;
  }

 private:
  detail::UniqueFd fd_;
};

GO_TEST(Allocations, APlaintextRequestInASteadyStateMakesNone) {
  http::Router app;
  app.get("/plaintext", [](http::Request&) { return http::text("Hello, World!"); });
  app.get("/long", [](http::Request&) { return http::text("A string this long is on the heap."); });
  const HttpServer server(ctx, std::move(app));
  const BareClient client(server.address());
  const auto allocations_for = [&](const char* target) {
    return blocking([&, bytes = request("GET", target)] { return client.allocations_for(bytes); });
  };

  EXPECT_GE(allocations_for("/long"), 300);
  // The state is steady once each P that takes part has its thread, its stack and its buffers.
  wait_until([&] { return allocations_for("/plaintext") == 0; });
}

}  // namespace
}  // namespace test

#endif
