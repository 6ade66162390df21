// The log: the library's messages, and the program's own.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace dunlin {

struct LogEntry {
  enum class Kind : std::uint8_t {
    message,  // something went wrong or needs attention; a panic's has several lines
    access,   // one JSON object, from `http::access_log`
    program,  // one line, from `write_log`
  };

  Kind kind = Kind::message;
  /// Without a final newline. It is valid during the call.
  std::string_view text;
};

/// Many goroutines and threads may call it at once. It may park.
using LogSink = std::function<void(const LogEntry&)>;

/// Sends the process's entries to `sink`; or, if that is empty, to stderr again. It returns once the sink that it
/// replaces is no longer in use, so a sink must not call it. An entry whose sink throws goes to stderr, as do the last
/// words of a process that is about to abort.
void set_log_sink(LogSink sink);

namespace detail {
void log_for_program(fmt::string_view format, fmt::format_args args);
}

/// Adds one line to the log. Control characters are escaped, so a client's text cannot forge another; a JSON object
/// or array stays valid. A log that cannot be written is no error. Any thread may call it; it parks if the sink does.
template <class... Args>
void write_log(fmt::format_string<Args...> format, Args&&... args) {
  detail::log_for_program(format, fmt::make_format_args(args...));
}

}  // namespace dunlin
