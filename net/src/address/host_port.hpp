#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/net_namespace.hpp>

#include <cstdint>
#include <string_view>

namespace dunlin::net::detail {

inline constexpr std::string_view unix_prefix = "unix:";

struct HostPort {
  std::string_view host;  // without brackets; it may be empty
  std::uint16_t port = 0;
};

/// Splits "host:port" or "[host]:port".
Result<HostPort> split_host_port(std::string_view text);

}  // namespace dunlin::net::detail
