// Starting and ending a runtime.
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

namespace dunlin {
namespace detail {

class Scheduler;

/// Prints the error, if there is one, and gives the exit status.
int exit_status(const Result<>& result);

using Main = FunctionRef<int(const Context&)>;

int run(const Options& options, Main main, std::source_location site);

/// In this process. `signalled` is set if SIGINT or SIGTERM came.
int run_here(const Options& options, Main main, std::source_location site, bool& signalled);

}  // namespace detail

/// Starts a runtime, runs `fn` in a goroutine, and returns the process's exit status.
///
/// `fn` takes nothing or a Context, and returns void, an int or a `Result<>`. An error is printed and gives status 1,
/// as does a runtime that cannot start. The Context ends on SIGINT or SIGTERM (a second signal has its usual effect),
/// and when `fn` returns. Goroutines that outlast `exit_grace` are then named on stderr and abandoned.
/// `run` may be called again afterwards. While it runs, SIGQUIT prints `dump_goroutines()`.
/// SIGUSR2, unless the program handles it, restarts a server: the program's file is run again with the listeners, and
/// the Context ends once the new process is ready.
/// With `Options::processes` it returns only in the parent: a worker exits when `fn` returns.
template <detail::TakesContextOrNothing F>
int run(const Options& options, F&& fn, std::source_location site = std::source_location::current()) {
  using Returned = detail::ContextCallResult<F>;
  static_assert(std::is_void_v<Returned> || std::is_same_v<Returned, int> || std::is_same_v<Returned, Result<>>,
                "the function given to run() returns void, int or Result<>");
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

template <detail::TakesContextOrNothing F>
int run(F&& fn, std::source_location site = std::source_location::current()) {
  return run(Options{}, std::forward<F>(fn), site);
}

/// Tells systemd, or the process that this one is replacing, that the program is ready. A server need not call it: it
/// is ready once it accepts on all its listeners, and has listened on every address that its predecessor had. So this
/// is for a program without listeners, and for a version that gives up an address.
void report_ready();

/// Which of `Options::processes` this is, from zero. A replacement has the number of the one that it replaces.
[[nodiscard]] std::size_t process_index() noexcept;

/// A runtime inside a program that has threads of its own. It leaves SIGINT, SIGTERM, SIGQUIT and SIGUSR2 alone.
/// Any thread may call its members.
class Runtime {
 public:
  /// Throws `std::system_error` if the options are wrong or the runtime cannot start.
  explicit Runtime(const Options& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Ends `context()`, waits up to `exit_grace` for the goroutines, and abandons the rest.
  /// It must not run on one of them.
  ~Runtime();

  /// As `dunlin::go`, in this runtime.
  template <detail::GoroutineFunction F>
  void go(F&& fn, std::source_location site = std::source_location::current()) {
    go({}, std::forward<F>(fn), site);
  }
  template <detail::GoroutineFunction F>
  void go(const GoOptions& options, F&& fn, std::source_location site = std::source_location::current()) {
    const auto start = [this](const detail::SpawnRequest& request) { spawn(request); };
    detail::request_spawn(std::forward<F>(fn), site, options.stack_size, start);
  }

  /// Runs `fn`, which takes nothing or `context()`, in a goroutine. Waits for it, and returns or throws what it did.
  template <detail::TakesContextOrNothing F>
  [[nodiscard]] detail::ContextCallResult<F> block_on(F&& fn,
                                                      std::source_location site = std::source_location::current()) {
    detail::Outcome<detail::ContextCallResult<F>> outcome;
    join([&] { outcome.capture([&] { return detail::call_with_context(fn, context_); }); }, site);
    return outcome.take();
  }

  /// Ends when the runtime starts to shut down.
  [[nodiscard]] Context context() const noexcept { return context_; }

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
