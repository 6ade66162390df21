// Logging from where user code cannot run: inside the scheduler, on the monitor's thread, in a signal handler.
#pragma once

#include <array>

#include "base/stderr_queue.hpp"

namespace dunlin::detail {

inline constexpr std::size_t longest_runtime_message = 512;
inline constexpr std::size_t longest_relayed_message = 4096;  // with a backtrace

/// Neither allocates nor waits. If there is a sink, a thread takes the message to it.
void relay_message(std::string_view text, LogLevel level = LogLevel::warning) noexcept;

/// Starts that thread, if this is the first time; or sends messages straight to stderr again.
void use_relay(void (*deliver)(const LogEntry&) noexcept);

/// For a process that was just forked, and so has lost the relay's thread.
void restart_relay();

enum class Severity : bool { survivable, fatal };

template <Severity severity = Severity::survivable, class... Args>
void log_from_runtime(fmt::format_string<Args...> format, Args&&... args) noexcept {
  std::array<char, longest_runtime_message> line;
  const std::string_view text(line.data(),
                              fmt::format_to_n(line.data(), line.size(), format, std::forward<Args>(args)...).out);
  if constexpr (severity == Severity::fatal) {
    write_last_words(text);
  } else {
    relay_message(text);
  }
}

}  // namespace dunlin::detail
