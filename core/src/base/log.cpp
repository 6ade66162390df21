#include <dunlin/detail/log.hpp>

#include "base/clock.hpp"

namespace dunlin::detail {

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

bool LogLimit::allow(Duration period) noexcept {
  const TimePoint moment = real_now();
  TimePoint next = next_.load(std::memory_order_relaxed);
  return moment >= next && next_.compare_exchange_strong(next, moment + period, std::memory_order_relaxed);
}

}  // namespace dunlin::detail
