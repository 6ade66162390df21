#pragma once

#include "server/exchange/tenancy.hpp"

namespace dunlin::http::detail::h2 {

/// How a client that knows beforehand begins. No HTTP/1 request does.
inline constexpr std::string_view first_line = "PRI * HTTP/2.0\r\n";

/// Serves `conn` in a new goroutine. `input` is what has been read from it.
void start(Tenancy tenancy, net::Conn conn, Buffer input);

}  // namespace dunlin::http::detail::h2
