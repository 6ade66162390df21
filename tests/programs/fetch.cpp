// test-fetch CA_FILE URL...: for each URL, one http::Client prints the status, X-Seen and the body, on one line.

#include <dunlin/http.hpp>

using namespace dunlin;

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, static_cast<std::size_t>(argc));
  return run([&](const Context& ctx) -> Result<> {
    const net::TlsClient tls = DUNLIN_TRY(net::TlsClient::load(ctx, {.ca_file = arguments[1]}));
    const http::Client client({.tls = tls});
    for (const char* url : arguments.subspan(2)) {
      const http::Reply reply = DUNLIN_TRY(client.get(ctx, url));
      fmt::print("{} {} {}\n", reply.status, reply.headers.get("X-Seen").value_or(""), reply.body);
    }
    return {};
  });
}
