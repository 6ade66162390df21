// Sharing signals with the application.
#pragma once

#include <atomic>
#include <csignal>

namespace dunlin::detail {

/// A handler of the runtime's, in front of the application's. It runs on the thread's alternate stack.
class SharedSignal {
 public:
  using Handler = void (*)(int, siginfo_t*, void*);

  constexpr SharedSignal(int signal, Handler handler) noexcept : signal_(signal), handler_(handler) {}

  /// Takes the signal over, from whichever handler has it now.
  void install() noexcept;

  /// Calls that handler. False if there was none.
  bool forward(siginfo_t* info, void* context) const noexcept;

 private:
  const int signal_;
  const Handler handler_;
  std::atomic<Handler> previous_{nullptr};
  std::atomic<void (*)(int)> previous_plain_{nullptr};
};

/// Has a write to a broken pipe or socket, or past the file size limit, fail with an error and not end the process.
/// It leaves alone a signal that the program has set up for itself.
void survive_failed_writes() noexcept;

/// While it lives, a write on this thread reports a broken pipe or the file size limit by an error alone, and not also
/// by a signal that kills the process. It must not live across a park. It is for the library's own writes, which may
/// come before any runtime has started.
class QuietWrites {
 public:
  QuietWrites() noexcept;
  QuietWrites(const QuietWrites&) = delete;
  QuietWrites& operator=(const QuietWrites&) = delete;
  ~QuietWrites();

 private:
  sigset_t raised_{};
  sigset_t previous_mask_{};
};

}  // namespace dunlin::detail
