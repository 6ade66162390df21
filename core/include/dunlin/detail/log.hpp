// The library's own messages, one line each on stderr.
#pragma once

#include <dunlin/core/time.hpp>

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <string>
#include <string_view>

namespace dunlin::detail {

/// Writes "dunlin: `text`" and a newline, in one system call.
void log_line(std::string_view text) noexcept;

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

/// The same, for a signal handler or a thread that must not allocate. A long line is cut short.
template <class... Args>
void log_without_allocating(fmt::format_string<Args...> format, Args&&... args) noexcept {
  std::array<char, 512> line;
  log_line({line.data(), fmt::format_to_n(line.data(), line.size(), format, std::forward<Args>(args)...).out});
}

/// `text` with its control characters escaped, so that a client cannot forge a line or drive a terminal.
std::string printable(std::string_view text);

/// Lets a message that may repeat without end through once a second.
class LogLimit {
 public:
  [[nodiscard]] bool allow() noexcept;

 private:
  std::atomic<TimePoint> next_{TimePoint::min()};
};

}  // namespace dunlin::detail
