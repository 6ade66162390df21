// The library's own messages.
#pragma once

#include <dunlin/core/error.hpp>
#include <dunlin/core/log.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <fmt/format.h>

#include <atomic>
#include <string>
#include <string_view>

namespace dunlin::detail {

/// Calls the sink, so it is for wherever user code could run.
void log_entry(const LogEntry& entry) noexcept;

inline void log_line(std::string_view text, LogLevel level = LogLevel::warning) noexcept {
  log_entry({.text = text, .level = level});
}

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

/// Whether to log `text`, which is one line. If not, it repeats a recent entry of the same `kind` from the caller's
/// route or spawn site, and is counted in a summary.
[[nodiscard]] bool is_news_here(std::size_t kind, std::string_view text, LogLevel level);

/// Logs "`where`: `error`", unless that is such a repeat.
void log_error(std::string_view where, const Error& error, LogLevel level = LogLevel::warning,
               const Context* ctx = nullptr);

/// For a process that serves others. From now on an entry is dropped if stderr is too far behind.
void never_wait_for_stderr() noexcept;

/// Quoted if it could otherwise pass for more than one field.
std::string as_one_word(std::string_view text);

/// `text` with its control characters escaped, so that a client cannot forge a line or drive a terminal.
std::string printable(std::string_view text);

/// Logs "`where`: `error`" if the error has a message of its own, at most once a second. It is for the errors that a
/// server only counts, such as a timeout. A connection's own are bare; one with a message may be a dependency's.
void log_if_explained(const Error& error, FunctionRef<std::string()> where);

/// Lets a message that may repeat without end through once in each `period`.
class LogLimit {
 public:
  [[nodiscard]] bool allow(Duration period = 1s) noexcept;
  /// Whether `allow` would.
  [[nodiscard]] bool is_open() const noexcept;

 private:
  std::atomic<TimePoint> next_{TimePoint::min()};
};

}  // namespace dunlin::detail
