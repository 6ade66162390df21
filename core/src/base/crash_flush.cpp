// The lines that are queued for stderr when a process crashes are the ones that say why.
#include <tuple>

#include "base/signals.hpp"
#include "base/stderr_queue.hpp"

namespace dunlin::detail {
namespace {

template <int number>
struct FatalSignal {
  static void handle(int /*signal*/, siginfo_t* info, void* context) noexcept {
    write_last_words();
    if (shared.forward(info, context)) return;
    // It is delivered when this returns, so a core file shows the fault and not the handler.
    std::ignore = std::signal(number, SIG_DFL);
    std::ignore = std::raise(number);
  }

  static constinit inline SharedSignal shared{number, handle};
};

template <int... numbers>
void catch_fatal_signals() noexcept {
  (FatalSignal<numbers>::shared.install(), ...);
}

}  // namespace

void flush_stderr_at_crash() noexcept {
  catch_fatal_signals<SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL>();
#ifdef __aarch64__
  catch_fatal_signals<SIGTRAP>();  // what __builtin_trap raises there
#endif
}

}  // namespace dunlin::detail
