// Where the library's messages go.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace dunlin {

struct LogEntry {
  enum class Kind : std::uint8_t {
    message,  // something went wrong or needs attention; a panic's has several lines
    access,   // one JSON object, from `http::access_log`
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

}  // namespace dunlin
