// What a run will do, worked out from the flags before any process is forked.
#pragma once

#include <dunlin/http/websocket.hpp>
#include <dunlin/net/address.hpp>

#include "mix.hpp"

namespace load_tester {

struct Plan {
  /// Connections are dealt out like cards: worker 0 of 3 has numbers 0, 3, 6 and so on.
  [[nodiscard]] std::size_t share(std::size_t total, std::size_t worker) const noexcept {
    return (total + processes - 1 - worker) / processes;
  }

  /// Without its credentials.
  [[nodiscard]] std::string shown_url() const { return websocket ? url.text().replace(0, 4, "ws") : url.text(); }

  Flags flags;
  http::Url url;
  std::string method;
  Mix mix;
  std::string message;  // in its place, for a WebSocket
  bool is_binary = false;
  std::optional<http::WebSocketClientOptions> websocket;
  net::Address peer;
  std::vector<net::Address> sources;  // empty to let the kernel choose
  std::optional<net::TlsClient> tls;
  std::size_t processes = 1;
  std::size_t procs = 1;  // of each
};

/// Fails if the flags are wrong, or if the machine is not set up for them.
Result<Plan> make_plan(const Context& ctx, Flags flags);

}  // namespace load_tester
