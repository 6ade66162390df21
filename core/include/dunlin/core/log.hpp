/// @file
/// The log, which carries dunlin's messages and your own. It goes to stderr unless you set a sink.
#pragma once

#include <dunlin/core/context.hpp>

#include <fmt/format.h>

#include <atomic>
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

/// How serious a log entry is.
enum class LogLevel : std::uint8_t {
  debug,    ///< Detail for finding a fault.
  info,     ///< A normal event.
  warning,  ///< Something that needs attention.
  error,    ///< Something that failed.
};

/// Returns the level's name: `debug`, `info`, `warning` or `error`.
[[nodiscard]] std::string_view to_string(LogLevel level) noexcept;

/// Returns the level of that name, in any case. Fails with `std::errc::invalid_argument` for any other name.
[[nodiscard]] Result<LogLevel> parse_log_level(std::string_view name);

namespace detail {
extern std::atomic<LogLevel>* least_log_level;
}

/// Returns the least level that is logged. It is `info` unless you or `DUNLIN_LOG_LEVEL` have set another.
[[nodiscard]] inline LogLevel log_level() noexcept {
  return detail::least_log_level->load(std::memory_order_relaxed);
}

/// Drops all later entries below `least`, in all the program's worker processes. Any thread may call it at any time.
void set_log_level(LogLevel least) noexcept;

/// How entries are written to stderr.
enum class LogFormat : std::uint8_t {
  text,  ///< For people. This is the default, unless `DUNLIN_LOG_FORMAT` is `json`.
  json,  ///< One JSON object on each line.
};

/// Sets the format of all later entries on stderr.
void set_log_format(LogFormat format) noexcept;

/// The key of a request's id in a context. Entries that are written with that context carry the id.
/// `http::request_id()` sets it.
inline constexpr Key<std::string> request_id_key{"request id"};

/// A named value in a log entry, such as `{"order", 7}`. A sink can index entries by their fields.
struct LogField {
  /// Makes a field. A number or a `bool` keeps its kind, an Error becomes its `explain()`, and anything else is
  /// formatted with fmt. The name is not copied.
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

  std::string_view name;  ///< The field's name.
  /// The field's value, as text, a number or a `bool`.
  std::variant<std::string, std::int64_t, std::uint64_t, double, bool> value;
};

/// One entry of the log, as a LogSink receives it. Its views and its pointer are valid only during the sink's call.
struct LogEntry {
  /// Where an entry came from.
  enum class Kind : std::uint8_t {
    message,  ///< From dunlin: something went wrong or needs attention. A panic's entry has several lines.
    access,   ///< From `http::access_log`: one JSON object.
    program,  ///< From `write_log`: one line.
  };

  /// Where the entry came from.
  Kind kind = Kind::message;
  /// The whole entry, with control characters escaped, and without a final newline.
  std::string_view text;
  /// How serious the entry is.
  LogLevel level = kind == Kind::message ? LogLevel::warning : LogLevel::info;
  /// The message alone, not escaped, if the entry was written with a context or by `write_log`.
  std::string_view message = {};
  /// The entry's fields, not escaped.
  std::span<const LogField> fields = {};
  /// The context of the work that the entry is about, with values such as a request's id. It may be null.
  const Context* context = nullptr;
  /// The context's request id, if it has one.
  std::string_view request_id = {};
  /// The id of the context's trace, if it is in one.
  std::string_view trace_id = {};
};

/// A function that receives log entries: see `set_log_sink`. Many goroutines and threads may call a sink at once. A
/// sink may wait, and whoever is logging then waits too.
using LogSink = std::function<void(const LogEntry&)>;

/// Sends all the process's log entries to `sink`, or to stderr again if `sink` is empty.
///
/// It waits until the previous sink is no longer in use, so a sink must not call it. If the sink throws, that entry
/// goes to stderr. So do the last entries of a process that is about to abort.
void set_log_sink(LogSink sink);

/// Blocks the thread until the entries that are queued for stderr have been written. In a server, it gives up once
/// stderr has accepted nothing for a second.
///
/// dunlin flushes by itself at the end of a runtime, at `exit` and in a crash. Call this before `_exit` or `exec`.
void flush_log() noexcept;

namespace detail {
void log_for_program(fmt::string_view format, fmt::format_args args);
void log_with_fields(const Context& ctx, LogLevel level, std::string_view message, std::span<const LogField> fields);
}  // namespace detail

/// Formats one line with fmt, and logs it at the level `info`: `write_log("loaded {} notes", count)`.
///
/// Control characters are escaped, so a client's text cannot forge a second line. A JSON object or array stays valid.
/// Any thread may call this. It waits only if the sink waits, and reports no error if the log cannot be written.
template <class... Args>
void write_log(fmt::format_string<Args...> format, Args&&... args) {
  if (LogLevel::info < log_level()) return;
#if FMT_VERSION >= 100000
  detail::log_for_program(format.get(), fmt::make_format_args(args...));
#else
  detail::log_for_program(format, fmt::make_format_args(args...));
#endif
}

/// Adds an entry that has a level and fields to the log. It waits only if the sink waits.
///
/// ```cpp
/// write_log(ctx, LogLevel::error, "not paid", {{"order", 7}});  // error: not paid order=7
/// ```
///
/// A name or a value that is not a plain word is quoted. So is a message that contains `=` or a quote. The entry
/// carries the request id and the trace id of `ctx`.
inline void write_log(const Context& ctx, LogLevel level, std::string_view message,
                      std::initializer_list<LogField> fields = {}) {
  if (level >= log_level()) detail::log_with_fields(ctx, level, message, {fields.begin(), fields.end()});
}

}  // namespace dunlin

/// Like `write_log`, but works out its arguments only if the level is logged. A line that is not logged costs one
/// branch.
///
/// ```cpp
/// DUNLIN_LOG(ctx, debug, "looked up", {"key", key}, {"found", true});
/// ```
#define DUNLIN_LOG(ctx, level, message, ...)         \
  (::dunlin::LogLevel::level < ::dunlin::log_level() \
       ? void()                                      \
       : ::dunlin::write_log(ctx, ::dunlin::LogLevel::level, message, {__VA_ARGS__}))
