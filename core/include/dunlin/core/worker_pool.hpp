#pragma once

#include <dunlin/detail/context_call.hpp>
#include <dunlin/detail/outcome.hpp>

#include <functional>
#include <memory>
#include <source_location>

namespace dunlin {

struct WorkerPoolOptions {
  /// How many jobs run at once.
  std::size_t workers = 8;
  /// How many more may wait.
  std::size_t queue = 64;
};

struct WorkerPoolStats {
  std::size_t running = 0;
  std::size_t queued = 0;
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;  // returned an error
  std::uint64_t panicked = 0;
};

/// Runs jobs in order, on a bounded number of goroutines. A job takes a Context or nothing. One that throws is logged
/// with its backtrace and counted, and costs nothing else. Any thread may use the pool; like `go`, it needs a runtime.
///
/// A wait for room with the Context of a server's handler fails with `Errc::full` while the pool is overloaded.
/// Once it is stopping, every way of adding a job fails with `Errc::closed`. One that fails leaves the job alone.
class WorkerPool {
 public:
  /// Panics if there are no workers.
  explicit WorkerPool(const WorkerPoolOptions& options = {},
                      std::source_location site = std::source_location::current());
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Drains.
  ~WorkerPool();

  /// Queues `job`, which returns void or `Result<>` and owns its data. It parks while the queue is full, until `ctx`
  /// ends. The job's Context has the values of `ctx`, and does not end with it. Its error is logged and counted.
  template <detail::Task F>
  [[nodiscard]] Result<> submit(const Context& ctx, F&& job) {
    return submit(ctx, WhenFull::wait, [&] { return erase(std::forward<F>(job)); });
  }

  /// The same, but fails with `Errc::full` instead of parking.
  template <detail::Task F>
  [[nodiscard]] Result<> try_submit(F&& job) {
    return submit(Context(), WhenFull::refuse, [&] { return erase(std::forward<F>(job)); });
  }

  /// Runs `job` and gives its result, or `Errc::panicked`. The job's Context ends with `ctx`. This returns only once
  /// the job has finished or has left the queue, so the job may borrow from the caller.
  template <detail::TakesContextOrNothing F>
  [[nodiscard]] detail::Flattened<detail::ContextCallResult<F>> call(const Context& ctx, F&& job) {
    return call(ctx, WhenFull::wait, job);
  }

  /// The same, but fails with `Errc::full` if there is no room in the queue.
  template <detail::TakesContextOrNothing F>
  [[nodiscard]] detail::Flattened<detail::ContextCallResult<F>> try_call(const Context& ctx, F&& job) {
    return call(ctx, WhenFull::refuse, job);
  }

  /// Refuses new jobs, and parks until the others have finished. If `ctx` ends first, so do their Contexts, and once
  /// they have returned this gives the context's error. Those in the queue still run, so none is lost. A job must not
  /// call it.
  [[nodiscard]] Result<> stop(const Context& ctx);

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
