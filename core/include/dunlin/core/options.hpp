#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/time.hpp>

#include <cstddef>
#include <exception>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>

namespace dunlin {

enum class Poller {
  automatic,  // DUNLIN_POLLER if it is set; otherwise io_uring, or epoll where io_uring is refused
  io_uring,
  epoll,
};

/// "auto", "io_uring" or "epoll", and back.
[[nodiscard]] std::string_view to_string(Poller poller) noexcept;
[[nodiscard]] Result<Poller> parse_poller(std::string_view name);

/// An exception that left a bare goroutine.
struct Panic {
  std::exception_ptr exception;
  std::source_location spawn_site;
  std::string report;  // what would have been printed
};

struct Options {
  /// How many goroutines run at once. Zero means DUNLIN_PROCS, or else the CPUs that the process may use, shared out
  /// among `processes`.
  std::size_t procs = 0;
  /// A poller that is named here and is unavailable is an error.
  Poller poller = Poller::automatic;
  /// The address space of each goroutine's stack. Only the pages that it touches cost memory. Zero means 8 MiB for the
  /// main goroutine, handlers, pool jobs and whatever those last two start; other goroutines get 8 MiB too while fewer
  /// than 1,024 such stacks are in use, and otherwise 256 KiB.
  std::size_t stack_size = 0;
  /// Called in the goroutine that panicked, which then ends. If empty, the report is printed and the process aborts.
  std::function<void(const Panic&)> on_panic = {};
  /// How long a runtime that is ending waits for its goroutines before it abandons them.
  Duration exit_grace = 500ms;

  /// The most threads for goroutines. Beyond `procs`, each is held by a goroutine that blocked it, was preempted on
  /// it, or parked with a lock or a `thread_local` in use. At the limit, new requests that would hold one wait. It is
  /// passed only where keeping to it could deadlock.
  std::size_t max_threads = 10'000;

  /// The most threads for `blocking` calls, files and DNS. Further calls queue. DNS may have a quarter.
  std::size_t max_blocking_threads = 512;

  /// For `run`. Above one, it forks this many workers, each with a runtime that runs the function. Their `listen`s
  /// share each port. The caller becomes their parent, which replaces any that dies and passes signals on. It must not
  /// have started a thread that the workers need.
  std::size_t processes = 1;

  /// Raises the process's soft limit on open files to the hard one. Code that uses select(2) needs it left at 1024.
  bool raise_file_limit = true;

  /// Promises that no goroutine relies on a `thread_local` across a park, in the program or in its libraries. Then none
  /// keeps its thread for the sake of one. To say so of a single variable, make it a PerThread.
  bool thread_locals_are_harmless = false;

  /// The bytes that a process may hold in request bodies, replies, WebSocket messages and parsed JSON. Past it, their
  /// readers wait, and are then refused. Zero means a third of the cgroup's memory limit, or else of the machine's
  /// memory, shared out among `processes`.
  std::size_t memory_budget = 0;
};

}  // namespace dunlin
