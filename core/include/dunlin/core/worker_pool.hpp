/// @file
/// `WorkerPool`: a queue of jobs, of which only a fixed number run at once.
#pragma once

#include <dunlin/detail/context_call.hpp>
#include <dunlin/detail/outcome.hpp>

#include <functional>
#include <memory>
#include <source_location>
#include <utility>

namespace dunlin {

/// The size of a WorkerPool.
struct WorkerPoolOptions {
  /// The most jobs that run at once.
  std::size_t workers = 8;
  /// The most jobs that wait in the queue for a worker.
  std::size_t queue = 64;
};

/// A snapshot of a WorkerPool's jobs. The totals count from the pool's creation.
struct WorkerPoolStats {
  std::size_t running = 0;      ///< Jobs that are running now.
  std::size_t queued = 0;       ///< Jobs that are waiting for a worker now.
  std::uint64_t succeeded = 0;  ///< Jobs that returned without an error.
  std::uint64_t failed = 0;     ///< Jobs that returned an error.
  std::uint64_t panicked = 0;   ///< Jobs that threw an exception.
};

/// Runs jobs on a limited number of goroutines, starting them in the order in which they were added.
///
/// ```cpp
/// WorkerPool pool({.workers = 4, .queue = 100});
/// DUNLIN_TRY(pool.submit(ctx, [] { write_log("in the background"); }));
/// const int answer = DUNLIN_TRY(pool.call(ctx, [] { return 42; }));
/// ```
///
/// A job takes a Context or nothing. If a job throws, the pool logs the panic with its backtrace, counts it, and
/// carries on. Any thread may use the pool. Like `go`, the pool needs a running runtime.
///
/// Once the pool is stopping, every call that adds a job fails with `Errc::closed`. While the pool is overloaded, a
/// call that waits for room with the context of a server's handler fails with `Errc::full`. A call that cannot add its
/// job does not move from the job.
class WorkerPool {
 public:
  /// Makes an idle pool. Panics if `workers` is zero.
  explicit WorkerPool(const WorkerPoolOptions& options = {},
                      std::source_location site = std::source_location::current());
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Refuses new jobs, and waits until the running and queued jobs have finished.
  ~WorkerPool();

  /// Adds `job` to the queue, and does not wait for it to run. The job can outlive the caller, so it must own its data.
  ///
  /// `submit` waits while the queue is full, and fails with the context's error if `ctx` is cancelled first. The job's
  /// context has the values of `ctx`, but is not cancelled with `ctx`. The job returns `void` or `Result<>`, and the
  /// pool logs and counts its error.
  template <detail::Task F>
  [[nodiscard]] Result<> submit(const Context& ctx, F&& job) {
    return submit(ctx, WhenFull::wait, [&] { return erase(std::forward<F>(job)); });
  }

  /// @cond
  template <class F>
    requires(!detail::Task<F>)
  DUNLIN_MISTAKE(
      "the function takes (const Context&) or nothing, and returns Result<> or nothing; to get a value, use call")
  Result<> submit(const Context&, F&&) {
    std::unreachable();
  }
  /// @endcond

  /// Like `submit`, but does not wait for room: fails with `Errc::full` if the queue is full.
  template <detail::Task F>
  [[nodiscard]] Result<> try_submit(F&& job) {
    return submit(Context(), WhenFull::refuse, [&] { return erase(std::forward<F>(job)); });
  }

  /// Runs `job` in the pool, waits for it, and returns its value or error as a Result. If the job throws, the error is
  /// `Errc::panicked`.
  ///
  /// `call` waits for the job to finish, so the job can safely capture local variables by reference. If `ctx` is
  /// cancelled before the job starts, the job never runs, and `call` fails with the context's error. If `ctx` is
  /// cancelled later, the job's context is cancelled too, and `call` goes on waiting.
  template <detail::TakesContextOrNothing F>
  [[nodiscard]] detail::Flattened<detail::ContextCallResult<F>> call(const Context& ctx, F&& job) {
    return call(ctx, WhenFull::wait, job);
  }

  /// Like `call`, but does not wait for room: fails with `Errc::full` if the queue is full.
  template <detail::TakesContextOrNothing F>
  [[nodiscard]] detail::Flattened<detail::ContextCallResult<F>> try_call(const Context& ctx, F&& job) {
    return call(ctx, WhenFull::refuse, job);
  }

  /// Refuses new jobs, and waits until the running and queued jobs have finished. A job must not call `stop`.
  ///
  /// If `ctx` is cancelled first, `stop` cancels the jobs' contexts, still waits for the jobs to return, and then fails
  /// with the context's error. Queued jobs still run, with a cancelled context, so no job is lost.
  [[nodiscard]] Result<> stop(const Context& ctx);

  /// Returns how many jobs are running, queued and finished.
  [[nodiscard]] WorkerPoolStats stats() const;

 private:
  class State;
  enum class WhenFull : bool { wait, refuse };
  using Job = std::move_only_function<Result<>(const Context&)>;

  template <class F>
  static Job erase(F&& job) {
    return [fn = std::forward<F>(job)](const Context& ctx) mutable { return detail::run_task(fn, ctx); };
  }

  template <class F>
  detail::Flattened<detail::ContextCallResult<F>> call(const Context& ctx, WhenFull when_full, F& job) {
    if constexpr (detail::Task<F>) {
      return run(ctx, when_full, [&](const Context& job_ctx) { return detail::run_task(job, job_ctx); });
    } else {
      std::optional<detail::Flattened<detail::ContextCallResult<F>>> result;
      DUNLIN_TRY(run(ctx, when_full, [&](const Context& job_ctx) {
        result.emplace(detail::call_with_context(job, job_ctx));
        return *result ? Result<>() : fail(result->error());
      }));
      return *std::move(result);
    }
  }

  Result<> submit(const Context& ctx, WhenFull when_full, detail::FunctionRef<Job()> make_job);
  Result<> run(const Context& ctx, WhenFull when_full, Job job);

  std::unique_ptr<State> state_;
};

}  // namespace dunlin
