/// @file
/// `Options`: the settings of a runtime.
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

/// The kernel interface that the runtime uses to wait for sockets.
enum class Poller {
  automatic,  ///< Follows `DUNLIN_POLLER` if that is set. Otherwise io_uring, or epoll where io_uring is refused.
  io_uring,   ///< io_uring, which needs Linux 5.19 or later.
  epoll,      ///< epoll, which also works where io_uring is refused.
};

/// Returns the poller's name: `auto`, `io_uring` or `epoll`.
[[nodiscard]] std::string_view to_string(Poller poller) noexcept;

/// Returns the poller called `auto`, `io_uring` or `epoll`. Fails with `std::errc::invalid_argument` for any other
/// name.
[[nodiscard]] Result<Poller> parse_poller(std::string_view name);

/// An exception that escaped from a goroutine started by `go`: see `Options::on_panic`.
struct Panic {
  std::exception_ptr exception;     ///< The exception that was thrown.
  std::source_location spawn_site;  ///< Where the goroutine was started.
  std::string report;               ///< The text that dunlin would otherwise have printed.
};

/// The settings of a runtime, for `run` and Runtime.
struct Options {
  /// How many goroutines run at the same moment. Zero means the environment variable `DUNLIN_PROCS` if that is set.
  /// Otherwise it means the CPUs that the process may use, divided among `processes`.
  std::size_t procs = 0;
  /// How the runtime waits for sockets. If you name a poller that is unavailable, the runtime does not start.
  Poller poller = Poller::automatic;
  /// The address space of each goroutine's stack. Only the pages that a goroutine touches cost memory.
  ///
  /// Zero means 8 MiB for the main goroutine, for handlers and pool jobs, and for the goroutines that handlers and jobs
  /// start. Other goroutines also get 8 MiB while fewer than 1,024 such stacks are in use, and 256 KiB after that.
  std::size_t stack_size = 0;
  /// Called when an exception escapes from a goroutine. It runs in that goroutine, which then ends. If this is empty,
  /// dunlin prints the report and aborts the process. Servers, pools, ErrGroup and Future catch their own panics.
  std::function<void(const Panic&)> on_panic = {};
  /// How long a runtime that is shutting down waits for its goroutines before it abandons them.
  Duration exit_grace = 500ms;

  /// The most threads that run goroutines.
  ///
  /// dunlin needs a thread beyond `procs` for each goroutine that has blocked its thread, has been preempted, or is
  /// waiting with a standard lock or a `thread_local` in use. At the limit, new requests that would hold a thread wait.
  /// dunlin exceeds the limit only where keeping to it could deadlock.
  std::size_t max_threads = 10'000;

  /// The most threads for `blocking` calls, files and DNS. Further calls wait in a queue. DNS may use a quarter of
  /// these threads.
  std::size_t max_blocking_threads = 512;

  /// How many worker processes `run` uses. Above one, `run` forks that many workers, and each worker runs your function
  /// in a runtime of its own. Workers that listen on the same port share it.
  ///
  /// The calling process becomes their parent, which replaces any worker that dies and passes signals on. Threads do
  /// not survive a fork, so do not start a thread that the workers need before you call `run`.
  std::size_t processes = 1;

  /// Raises the process's soft limit on open files to the hard limit. Turn this off if your code uses `select(2)`,
  /// which needs the limit left at 1024.
  bool raise_file_limit = true;

  /// Promises that no goroutine relies on a `thread_local` across a wait, in your program or in its libraries. No
  /// goroutine then keeps its thread because of a `thread_local`. To promise this for a single variable, make the
  /// variable a PerThread.
  bool thread_locals_are_harmless = false;

  /// The most bytes that a process holds in request bodies, replies, WebSocket messages and parsed JSON. When the
  /// budget is used up, calls that read these wait for room, and fail if none comes.
  ///
  /// Zero means a third of the cgroup's memory limit, or else of the machine's memory, divided among `processes`.
  std::size_t memory_budget = 0;
};

}  // namespace dunlin
