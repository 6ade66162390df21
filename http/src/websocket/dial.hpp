#pragma once

#include "message/url.hpp"

namespace dunlin::detail::ws {

/// Whether its scheme is ws or wss.
bool is_websocket_url(std::string_view text);

/// As the http or https URL that the handshake asks for.
Result<Url> parse_websocket_url(std::string_view text);

}  // namespace dunlin::detail::ws
