// The way to stderr: a ring of whole lines, and one thread that writes them. So a log that nobody reads holds up that
// thread alone. Where there is no runtime there is no such thread, and each entry is written by its caller.
#pragma once

#include "core/internal/log.hpp"

namespace dunlin::detail {

/// The thread runs while any of these lives. The last to go waits for the queue to empty.
class StderrWriter {
 public:
  StderrWriter() noexcept;
  StderrWriter(const StderrWriter&) = delete;
  StderrWriter& operator=(const StderrWriter&) = delete;
  ~StderrWriter();

  /// Has the thread look again at when the next summary of repeats is due.
  static void wake() noexcept;
};

/// Returns false if the queue has no room. It does not allocate. A goroutine must be inside a RuntimeCall.
[[nodiscard]] bool queue_for_stderr(const LogEntry& entry) noexcept;

/// For an entry that found no room. A service drops it; any other program waits.
void wait_or_drop(const LogEntry& entry) noexcept;
void count_dropped_entry() noexcept;
[[nodiscard]] std::uint64_t dropped_entries() noexcept;

/// Waits until all that is queued has been written, and says whether it was. It gives up at `deadline`; or, in a
/// service, when one write has taken a second. It is safe in a signal handler.
bool flush_stderr(TimePoint deadline = never) noexcept;

/// For a process that is about to die: what is queued, and then `text`. It waits for a few seconds at most.
void write_last_words(std::string_view text = {}) noexcept;

/// Has the signals of a crash call `write_last_words`, before they do what they would have done.
void flush_stderr_at_crash() noexcept;

}  // namespace dunlin::detail
