// The opening handshake (RFC 6455, section 4). No I/O happens here.
#pragma once

#include <dunlin/http/websocket.hpp>

#include "codec/ws/deflate.hpp"
#include "message/response_head.hpp"

namespace dunlin::http::detail::ws {

struct Agreement {
  friend bool operator==(const Agreement&, const Agreement&) = default;

  std::string protocol = {};
  WindowBits window = 0;
};

/// Fails, and names the option, if one makes no sense.
Result<> check_options(const std::vector<std::string>& protocols, const http::WebSocketLimits& limits);

/// A 101 that has no `takeover` yet, or a refusal that says what is wrong.
http::Response answer_handshake(const http::Request& request, const http::WebSocketOptions& options, Agreement& agreed);

/// `headers`, with the fields that ask for an upgrade.
http::Headers ask_for_upgrade(const http::WebSocketClientOptions& options, std::string_view key);

/// What the server chose, if its answer is a true acceptance.
Result<Agreement> check_acceptance(const ResponseHead& head, std::string_view key, const http::Headers& asked);

}  // namespace dunlin::http::detail::ws
