#include "serve/run_handler.hpp"

#include <dunlin/detail/recover.hpp>

#include "core/internal/log.hpp"

namespace dunlin::net::detail {
namespace {

bool is_connection_error(const Error& error) noexcept {
  return error == Errc::deadline_exceeded || error == Errc::too_large || error == std::errc::connection_reset ||
         error == std::errc::broken_pipe || error == std::errc::timed_out || error == std::errc::not_connected ||
         error == std::errc::connection_aborted || error == std::errc::host_unreachable ||
         error == std::errc::network_unreachable || error == std::errc::protocol_error;
}

/// A million resets must not write a million lines.
void report(const Error& error, const net::Address& remote) {
  if (error == Errc::eof || error == Errc::closed || error == Errc::canceled) return;
  if (is_connection_error(error)) {
    count_connection_error();
    log_if_explained(error, [&] { return fmt::format("connection from {}", remote); });
  } else {
    log_error(fmt::format("connection from {}", remote), error);
  }
}

}  // namespace

bool run_handler(const net::Address& remote, FunctionRef<Result<>()> handler) {
  Result<> result;
  const Result<> survived =
      recover([&] { result = handler(); }, [&] { return fmt::format("the handler of a connection from {}", remote); });
  if (!result) report(result.error(), remote);
  return survived && result;
}

}  // namespace dunlin::net::detail
