#include <dunlin/core/log.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/core/trace.hpp>

#include <boost/container_hash/hash.hpp>
#include <mutex>
#include <shared_mutex>

#include "base/director.hpp"
#include "base/log_format.hpp"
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

void deliver_entry(LogEntry entry) noexcept {
  detail::Director* const simulation = detail::director;
  const bool is_in_journal = simulation != nullptr && simulation->keep_in_journal(entry.text);
  if ((has_sink && send_to_sink(entry)) || is_in_journal) return;
  fmt::basic_memory_buffer<char, 1> json;
  if (detail::logs_json()) {
    detail::append_json_entry(fmt::appender(json), entry);
    entry.text = {json.data(), json.size()};
    if (entry.kind == LogEntry::Kind::message) entry.kind = LogEntry::Kind::program;  // it must have no prefix
  }
  if (const detail::RuntimeCall call; detail::queue_for_stderr(entry)) return;
  detail::wait_or_drop(entry);
}

// A message of dunlin's may end with a client's text, so there the ids come first, where that text cannot be.
[[gnu::noinline]] void deliver_with_ids(LogEntry entry) noexcept {
  const std::string trace_id = trace::id(*entry.context);
  entry.trace_id = trace_id;
  if (const std::string* id = entry.context->value(request_id_key)) entry.request_id = *id;
  std::string ids;
  if (!entry.request_id.empty()) ids += " request_id=" + detail::as_one_word(entry.request_id);
  if (!trace_id.empty()) ids += " trace_id=" + trace_id;
  if (ids.empty() || entry.kind == LogEntry::Kind::access) return deliver_entry(entry);

  if (entry.message.data() == nullptr) entry.message = entry.text;
  const std::string text = entry.kind == LogEntry::Kind::message ? fmt::format("[{}] {}", ids.substr(1), entry.text)
                                                                 : fmt::format("{}{}", entry.text, ids);
  entry.text = text;
  deliver_entry(entry);
}

}  // namespace

void set_log_sink(LogSink sink) {
  const std::scoped_lock lock(installed_sink().in_use);
  detail::use_relay(sink ? detail::log_entry : nullptr);
  has_sink = static_cast<bool>(sink);
  installed_sink().sink.swap(sink);
}

void detail::log_for_program(fmt::string_view format, fmt::format_args args) {
  const std::string message = fmt::vformat(format, args);
  log_entry({.kind = LogEntry::Kind::program, .text = printable(with_json_on_one_line(message)), .message = message});
}

void detail::log_if_explained(const Error& error, FunctionRef<std::string()> where) {
  static constinit LogLimit limit;
  const std::string message = error.explain();
  if (message != error.code().message() && limit.allow()) log_line(printable(fmt::format("{}: {}", where(), message)));
}

void detail::log_entry(const LogEntry& entry) noexcept {
  if (entry.level >= log_level()) entry.context != nullptr ? deliver_with_ids(entry) : deliver_entry(entry);
}

bool detail::is_news_here(std::size_t kind, std::string_view text, LogLevel level) {
  const Machine* machine = Machine::current();
  const Goroutine* goroutine = machine != nullptr ? machine->goroutine() : nullptr;
  boost::hash_combine(kind, goroutine != nullptr ? &goroutine->origin() : nullptr);
  return is_news(kind, text, level);
}

void detail::log_error(std::string_view where, const Error& error, LogLevel level, const Context* ctx) {
  const std::string text = printable(fmt::format("{}: {}", where, error.explain()));
  if (is_news_here(std::hash<std::error_code>()(error.code()), text, level)) {
    log_entry({.text = text, .level = level, .context = ctx});
  }
}

void flush_log() noexcept {
  detail::flush_stderr();
}

}  // namespace dunlin
