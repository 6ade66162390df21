/// @file
/// Starting and stopping the runtime, which runs goroutines.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/options.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/detail/body.hpp>
#include <dunlin/detail/context_call.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/outcome.hpp>

#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>

namespace dunlin {
namespace detail {

class Scheduler;

/// Prints the error, if there is one, and returns the exit status.
int exit_status(const Result<>& result);

using Main = FunctionRef<int(const Context&)>;

int run(const Options& options, Main main, std::source_location site);

/// Runs `main` in this process, without forking. Sets `signalled` if SIGINT or SIGTERM came.
int run_here(const Options& options, Main main, std::source_location site, bool& signalled);

}  // namespace detail

/// Starts a runtime, runs `fn` in its first goroutine, waits for `fn`, and returns an exit status for `main`.
///
/// ```cpp
/// int main() {
///   return run({.procs = 4}, [](const Context& ctx) -> Result<> {
///     return sleep(ctx, 10s);  // Ctrl-C cancels ctx
///   });
/// }
/// ```
///
/// `fn` takes a Context or nothing, and returns `void`, an `int` or a `Result<>`. If `fn` returns an error, or the
/// runtime cannot start, `run` prints the error and returns 1.
///
/// The context is also cancelled when `fn` returns. Goroutines that still run `Options::exit_grace` after that are
/// named on stderr and abandoned. You may then call `run` again.
///
/// While `run` is running, it handles these signals:
/// - SIGINT and SIGTERM cancel the context. A second signal has its usual effect.
/// - SIGQUIT prints `dump_goroutines()`.
/// - SIGUSR2 restarts a server, unless your program handles that signal itself. dunlin runs the program's file again,
///   passes the listeners to the new process, and cancels the context once the new process is ready.
///
/// With `Options::processes` above one, `run` returns only in the parent process. A worker process exits when its `fn`
/// returns.
template <detail::TakesContextOrNothing F>
int run(const Options& options, F&& fn, std::source_location site = std::source_location::current()) {
  using Returned = detail::ContextCallResult<F>;
  static_assert(std::is_void_v<Returned> || std::is_same_v<Returned, int> || std::is_same_v<Returned, Result<>>,
                "the function given to run() must return void, int or Result<>");
  const auto main = [&](const Context& ctx) -> int {
    if constexpr (std::is_void_v<Returned>) {
      detail::call_with_context(fn, ctx);
      return 0;
    } else if constexpr (std::is_same_v<Returned, int>) {
      return detail::call_with_context(fn, ctx);
    } else {
      return detail::exit_status(detail::call_with_context(fn, ctx));
    }
  };
  return detail::run(options, main, site);
}

/// Starts a runtime with the default Options, and runs `fn` as the other overload does.
template <detail::TakesContextOrNothing F>
int run(F&& fn, std::source_location site = std::source_location::current()) {
  return run(Options{}, std::forward<F>(fn), site);
}

/// @cond
template <detail::FunctionLike F>
  requires(!detail::TakesContextOrNothing<F>)
DUNLIN_MISTAKE("run takes a function of (const Context&) or of nothing, as in run([](const Context& ctx) { ... })")
int run(F&&) {
  std::unreachable();
}
/// @endcond

/// Tells systemd, or the process that this process is replacing, that the program is ready.
///
/// A server need not call this. dunlin reports a server as ready once it accepts on all its listeners, and has listened
/// on every address that the old process had. Call this in a program that has no listeners, or in a new version that
/// gives up an address.
void report_ready();

/// Returns the number of this worker process, from zero: see `Options::processes`. A worker that replaces another gets
/// the same number.
[[nodiscard]] std::size_t process_index() noexcept;

/// A runtime for a program that has its own threads and its own main loop. Other programs use `run`.
///
/// ```cpp
/// Runtime runtime;
/// runtime.go([] { write_log("in the background"); });
/// const int answer = runtime.block_on([] { return 42; });
/// ```
///
/// Any thread may call its member functions. A Runtime does not handle SIGINT, SIGTERM, SIGQUIT or SIGUSR2.
class Runtime {
 public:
  /// Starts the runtime. Throws `std::system_error` if the options are invalid or the runtime cannot start.
  explicit Runtime(const Options& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Cancels `context()`, waits up to `Options::exit_grace` for the goroutines, and abandons those that remain. Do not
  /// destroy a Runtime from one of its own goroutines.
  ~Runtime();

  /// Runs `fn` in a new goroutine of this runtime, as `dunlin::go` does, and returns without waiting.
  template <detail::GoroutineFunction F>
  void go(F&& fn, std::source_location site = std::source_location::current()) {
    go({}, std::forward<F>(fn), site);
  }

  /// Runs `fn` in a new goroutine of this runtime that has the given options.
  template <detail::GoroutineFunction F>
  void go(const GoOptions& options, F&& fn, std::source_location site = std::source_location::current()) {
    const auto start = [this](const detail::SpawnRequest& request) { spawn(request); };
    detail::request_spawn(std::forward<F>(fn), site, options.stack_size, start);
  }

  /// Runs `fn` in a goroutine, waits for it, and returns its value. If `fn` throws, `block_on` rethrows the exception.
  /// `fn` takes a Context, which is `context()`, or nothing.
  template <detail::TakesContextOrNothing F>
  [[nodiscard]] detail::ContextCallResult<F> block_on(F&& fn,
                                                      std::source_location site = std::source_location::current()) {
    detail::Outcome<detail::ContextCallResult<F>> outcome;
    join([&] { outcome.capture([&] { return detail::call_with_context(fn, context_); }); }, site);
    return outcome.take();
  }

  /// Returns a context that is cancelled when the runtime starts to shut down.
  [[nodiscard]] Context context() const noexcept { return context_; }

  /// Returns this runtime's counters.
  [[nodiscard]] Stats stats() const;

 private:
  friend int detail::run_here(const Options&, detail::Main, std::source_location, bool&);

  explicit Runtime(std::unique_ptr<detail::Scheduler> scheduler);

  void spawn(const detail::SpawnRequest& request);
  void join(detail::FunctionRef<void()> fn, std::source_location site);

  CancelContext context_;
  std::unique_ptr<detail::Scheduler> scheduler_;
};

}  // namespace dunlin
