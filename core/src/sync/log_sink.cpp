#include <dunlin/core/log.hpp>
#include <dunlin/core/mutex.hpp>

#include <boost/container_hash/hash.hpp>
#include <mutex>
#include <shared_mutex>

#include "base/repeats.hpp"
#include "base/runtime_log.hpp"
#include "sched/runtime_call.hpp"

namespace dunlin {
namespace {

struct InstalledSink {
  RWMutex in_use;
  LogSink sink;
};

// It is never destroyed, because threads may log while the process exits.
InstalledSink& installed_sink() {
  static auto* const installed = new InstalledSink;
  return *installed;
}

constinit std::atomic<bool> has_sink{false};

/// In a line that looks like JSON, the tabs and line breaks between the strings become spaces. Escapes would make
/// the JSON invalid.
std::string with_json_on_one_line(std::string text) {
  constexpr std::string_view white_space = " \t\r\n";
  const std::size_t first = text.find_first_not_of(white_space);
  const std::size_t last = text.find_last_not_of(white_space);
  if (first == std::string::npos) return text;
  if (const std::string ends{text[first], text[last]}; ends != "{}" && ends != "[]") return text;

  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (in_string && text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && white_space.contains(text[i])) {
      text[i] = ' ';
    }
  }
  return text;
}

bool send_to_sink(const LogEntry& entry) noexcept {
  try {
    const std::shared_lock lock(installed_sink().in_use);
    if (!installed_sink().sink) return false;
    installed_sink().sink(entry);
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

void set_log_sink(LogSink sink) {
  const std::scoped_lock lock(installed_sink().in_use);
  detail::use_relay(sink ? detail::log_entry : nullptr);
  has_sink = static_cast<bool>(sink);
  installed_sink().sink.swap(sink);
}

void detail::log_for_program(fmt::string_view format, fmt::format_args args) {
  log_entry({.kind = LogEntry::Kind::program, .text = printable(with_json_on_one_line(fmt::vformat(format, args)))});
}

void detail::log_if_explained(const Error& error, FunctionRef<std::string()> where) {
  static constinit LogLimit limit;
  const std::string message = error.explain();
  if (message != error.code().message() && limit.allow()) log_line(printable(fmt::format("{}: {}", where(), message)));
}

void detail::log_entry(const LogEntry& entry) noexcept {
  if (has_sink && send_to_sink(entry)) return;
  if (const RuntimeCall call; queue_for_stderr(entry)) return;
  wait_or_drop(entry);
}

bool detail::is_news_here(std::size_t kind, std::string_view text) {
  const Machine* machine = Machine::current();
  const Goroutine* goroutine = machine != nullptr ? machine->goroutine() : nullptr;
  boost::hash_combine(kind, goroutine != nullptr ? &goroutine->origin() : nullptr);
  return is_news(kind, text);
}

void detail::log_error(std::string_view where, const Error& error, LogLevel level, const Context* ctx) {
  const std::string text = printable(fmt::format("{}: {}", where, error.explain()));
  if (is_news_here(std::hash<std::error_code>()(error.code()), text)) {
    log_entry({.text = text, .level = level, .context = ctx});
  }
}

void flush_log() noexcept {
  detail::flush_stderr();
}

}  // namespace dunlin
