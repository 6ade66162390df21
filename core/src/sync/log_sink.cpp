#include <dunlin/core/log.hpp>
#include <dunlin/core/mutex.hpp>

#include <mutex>
#include <shared_mutex>

#include "base/runtime_log.hpp"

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
  log_entry({.kind = LogEntry::Kind::program, .text = printable(fmt::vformat(format, args))});
}

void detail::log_entry(const LogEntry& entry) noexcept {
  if (!has_sink || !send_to_sink(entry)) write_to_stderr(entry);
}

}  // namespace dunlin
