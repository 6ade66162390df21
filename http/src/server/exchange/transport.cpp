#include "server/exchange/transport.hpp"

#include <dunlin/detail/recover.hpp>

#include "core/internal/file_serving.hpp"
#include "net/internal/paced_write.hpp"
#include "net/internal/send_queue.hpp"

namespace dunlin::http::detail {
namespace {

constexpr Duration longest_linger = 5s;
constexpr Duration longest_silence_in_linger = 1s;

}  // namespace

Result<> Transport::flush(const Context& ctx, std::string_view tail) {
  Result<> written = paced_write(ctx, *conn_, output, tail, options_.write_timeout);
  if (!written) abandon(written.error());
  return written;
}

Result<> Transport::interject(std::string_view bytes) {
  Result<> written = conn_->write(ctx_.with_timeout(options_.write_timeout), bytes);
  if (!written) abandon(written.error());
  return written;
}

Result<std::size_t> Transport::send_resident(const Context& ctx, const file::File& file, std::uint64_t offset,
                                             std::uint64_t size) {
  if (!ConnAccess::is_plain(*conn_)) return 0;
  // A client that keeps it waiting is left to the writes that follow, which have the whole timeout.
  Result<std::size_t> sent = detail::send_resident(ctx, socket(), file, offset, size, options_.write_timeout / 16);
  if (!sent) abandon(sent.error());
  return sent;
}

void Transport::abandon(const Error& error) noexcept {
  if (error != Errc::closed) count_connection_error();
  abort();  // or the kernel would go on offering megabytes to a client that does not read
}

bool Transport::has_unsent() const {
  return bytes_unacknowledged(socket()) != 0;
}

// No event tells of acknowledgements, so it looks now and then.
bool Transport::await_delivery() {
  constexpr Duration longest_pause = 100ms;
  std::size_t goal = SIZE_MAX;
  Context limit;
  for (Duration pause = 1ms; const std::size_t left = bytes_unacknowledged(socket());) {
    if (left <= goal) {
      goal = left - std::min(left, bytes_per_write_timeout);
      limit = ctx_.with_timeout(options_.write_timeout);
    }
    input.consume(input.size());
    const Result<std::size_t> count = fill(limit.with_timeout(pause));
    if (limit.done()) return false;
    if (!count && count.error() != Errc::deadline_exceeded) break;
    pause = std::min(2 * pause, longest_pause);
  }
  return true;
}

void Transport::linger(Linger how) {
  if (flush() && ConnAccess::close_write(*conn_, ctx_.with_timeout(options_.write_timeout))) discard_input(how);
}

void Transport::discard_input(Linger how) {
  if (how == Linger::until_delivered && !await_delivery()) return;
  const Context limit = ctx_.with_timeout(longest_linger);
  do {
    input.consume(input.size());
  } while (fill(limit.with_timeout(longest_silence_in_linger)));
}

}  // namespace dunlin::http::detail
