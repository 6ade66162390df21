#include "core/internal/log.hpp"

#include "base/clock.hpp"
#include "base/director.hpp"

namespace dunlin::detail {

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    // A JSON string may hold DEL and the C1 controls as they are, so these get an escape that JSON has.
    if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {
      result += fmt::format("\\u{:04x}", next);
      ++i;
    } else if (byte == 0x7f) {
      result += "\\u007f";
    } else if (byte < 0x20) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

bool LogLimit::is_open() const noexcept {
  return real_now() >= next_.load(std::memory_order_relaxed);
}

bool LogLimit::allow(Duration period) noexcept {
  if (is_simulated()) return true;
  const TimePoint moment = real_now();
  TimePoint next = next_.load(std::memory_order_relaxed);
  return moment >= next && next_.compare_exchange_strong(next, moment + period, std::memory_order_relaxed);
}

}  // namespace dunlin::detail
