#include <dunlin/detail/log.hpp>

#include <sys/uio.h>
#include <unistd.h>

#include <array>

#include "base/clock.hpp"
#include "base/signals.hpp"

namespace dunlin::detail {

void log_line(std::string_view text) noexcept {
  const auto piece = [](std::string_view bytes) { return iovec{const_cast<char*>(bytes.data()), bytes.size()}; };
  const std::array pieces = {piece("dunlin: "), piece(text), piece("\n")};
  // If stderr is gone there is nowhere to say so; and a log collector that has died must not take the server with it.
  const QuietWrites quiet;
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, pieces.data(), pieces.size());
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

bool LogLimit::allow() noexcept {
  const TimePoint moment = real_now();
  TimePoint next = next_.load(std::memory_order_relaxed);
  return moment >= next && next_.compare_exchange_strong(next, moment + 1s, std::memory_order_relaxed);
}

}  // namespace dunlin::detail
