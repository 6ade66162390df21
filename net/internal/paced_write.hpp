#pragma once

#include "net/internal/conn_access.hpp"

namespace dunlin::net::detail {

/// A timeout for a whole body would cut off a long one, so each slice of this size has its own.
inline constexpr std::size_t bytes_per_write_timeout = std::size_t{256} << 10;

/// Writes `head`, which it empties, and then `tail`.
inline Result<> paced_write(const Context& ctx, net::Conn& conn, Buffer& head, std::string_view tail,
                            Duration timeout) {
  do {
    const std::string_view slice = tail.substr(0, bytes_per_write_timeout);
    tail.remove_prefix(slice.size());
    const Result<> written = ConnAccess::write(conn, ctx.with_timeout(timeout), head.view(), slice);
    head.reset();
    DUNLIN_TRY(written);
  } while (!tail.empty());
  return {};
}

}  // namespace dunlin::net::detail
