// The log: the library's messages, and the program's own.
#pragma once

#include <dunlin/core/error.hpp>

#include <fmt/format.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace dunlin {

class Context;

enum class LogLevel : std::uint8_t { debug, info, warning, error };

/// A named value, for a sink that indexes them.
struct LogField {
  /// Numbers and `bool` keep their kind. An Error is explained, and anything else is formatted.
  template <class T>
  LogField(std::string_view field_name, const T& given) : name(field_name) {
    if constexpr (std::same_as<T, bool>) {
      value = given;
    } else if constexpr (std::floating_point<T>) {
      value = static_cast<double>(given);
    } else if constexpr (std::integral<T> && !std::same_as<T, char>) {
      value = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{given};
    } else if constexpr (std::derived_from<T, Error>) {
      value = given.explain();
    } else {
      value = fmt::format("{}", given);
    }
  }

  std::string_view name;
  std::variant<std::string, std::int64_t, std::uint64_t, double, bool> value;
};

/// Its views and its pointer are valid during the sink's call.
struct LogEntry {
  enum class Kind : std::uint8_t {
    message,  // something went wrong or needs attention; a panic's has several lines
    access,   // one JSON object, from `http::access_log`
    program,  // one line, from `write_log`
  };

  Kind kind = Kind::message;
  /// All of it, with control characters escaped, and without a final newline.
  std::string_view text;
  LogLevel level = kind == Kind::message ? LogLevel::warning : LogLevel::info;
  /// The parts of `text`, if it was written with fields. These are not escaped.
  std::string_view message = {};
  std::span<const LogField> fields = {};
  /// Of the work that it is about, with values such as a request's id; or null.
  const Context* context = nullptr;
};

/// Many goroutines and threads may call it at once. It may park, and whoever logs waits for it.
using LogSink = std::function<void(const LogEntry&)>;

/// Sends the process's entries to `sink`; or, if that is empty, to stderr again. It returns once the sink that it
/// replaces is no longer in use, so a sink must not call it. An entry whose sink throws goes to stderr, as do the last
/// words of a process that is about to abort.
void set_log_sink(LogSink sink);

/// Blocks the thread until the entries that are queued for stderr have been written. A server gives up once stderr
/// has taken nothing for a second. The end of a runtime, `exit` and a crash do this by themselves; `_exit` and `exec`
/// do not.
void flush_log() noexcept;

namespace detail {
void log_for_program(fmt::string_view format, fmt::format_args args);
}

/// Adds one line to the log. Control characters are escaped, so a client's text cannot forge another; a JSON object
/// or array stays valid. A log that cannot be written is no error. Any thread may call it; it parks if the sink does.
template <class... Args>
void write_log(fmt::format_string<Args...> format, Args&&... args) {
  detail::log_for_program(format, fmt::make_format_args(args...));
}

/// The same, for an entry with a level and fields: `write_log(ctx, LogLevel::error, "not paid", {{"order", 7}})` has
/// the text `error: not paid order=7`. A name or a value that is not a plain word is quoted, and so is a message that
/// has `=` or a quote.
void write_log(const Context& ctx, LogLevel level, std::string_view message,
               std::initializer_list<LogField> fields = {});

}  // namespace dunlin
