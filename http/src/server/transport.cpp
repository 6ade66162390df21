#include "server/transport.hpp"

#include <sys/ioctl.h>

#include <dunlin/detail/recover.hpp>

namespace dunlin::detail {
namespace {

constexpr std::size_t bytes_per_write_timeout = std::size_t{256} << 10;

constexpr Duration longest_linger = 5s;
constexpr Duration longest_silence_in_linger = 1s;

}  // namespace

Result<> Transport::flush(const Context& ctx, std::string_view tail) {
  do {
    const std::string_view slice = tail.substr(0, bytes_per_write_timeout);
    tail.remove_prefix(slice.size());
    Result<> written = socket().write(ctx.with_timeout(options_.write_timeout), output.view(), slice);
    output.reset();
    if (!written) {
      if (written.error() != Errc::closed) count_connection_error();
      abort();  // or the kernel would go on offering megabytes to a client that does not read
      return written;
    }
  } while (!tail.empty());
  return {};
}

bool Transport::has_unsent() const {
  int count = 0;
  return socket().control([&](int fd) { return ioctl(fd, TIOCOUTQ, &count); }) && count != 0;
}

void Transport::linger() {
  if (!flush() || !socket().close_write()) return;
  const Context limit = ctx_.with_timeout(longest_linger);
  do {
    input.consume(input.size());
  } while (fill(limit.with_timeout(longest_silence_in_linger)));
}

}  // namespace dunlin::detail
