// A worker is started when a job comes and there are too few, and ends when it finds the queue empty. So an idle pool
// has no goroutines, and whether there is room never depends on whether a worker has got round to waiting.

#include <dunlin/core/blocking.hpp>
#include <dunlin/core/local.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/core/trace.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/core/worker_pool.hpp>
#include <dunlin/detail/hooks.hpp>

#include <stdexcept>

#include "core/internal/gate.hpp"
#include "core/internal/log.hpp"
#include "sched/true_site.hpp"

namespace dunlin {

class WorkerPool::State {
 public:
  struct Entry : detail::ListNode<Entry> {
    Context ctx;
    Job job;
    WaitGroup* caller = nullptr;  // if there is none, the entry belongs to the pool
    Result<> result;
    TimePoint queued_at = trace::is_on() ? now() : detail::never;
  };

  State(const WorkerPoolOptions& options, std::source_location site)
      : most_workers_(options.workers),
        site_(site),
        made_by_(std::string_view(site.file_name()).contains("/include/c++/") ? detail::Backtrace::here()
                                                                              : detail::Backtrace()),
        room_(options.workers + std::min(options.queue, SIZE_MAX - options.workers)) {}

  /// Keeps the pool from being destroyed under a caller that its stopping has woken.
  [[nodiscard]] auto visit() {
    users_.add();
    return Defer([this] { users_.done(); });
  }

  /// Waits for room, has `entry` filled in, and queues it.
  Result<> add(const Context& ctx, WhenFull when_full, Entry& entry, detail::FunctionRef<void()> fill) {
    DUNLIN_TRY(take_room(ctx, when_full));
    bool queued = false;
    const Defer give_room_back([&] {
      if (!queued) room_.leave();
    });
    const std::scoped_lock lock(mutex_);
    if (closing_.done()) return closed();
    if (workers_ < most_workers_) {
      users_.go({.stack_size = detail::handler_stack}, [this] { work(); }, site_);
      ++workers_;
    }
    entry.ctx = detail::with_cancel_of(entry.ctx, cut_off_);
    fill();
    queue_.push_back(entry);
    ++stats_.queued;
    queued = true;
    return {};
  }

  /// Fails if a worker has taken it.
  bool withdraw(Entry& entry) {
    const std::scoped_lock lock(mutex_);
    if (!entry.linked()) return false;
    queue_.remove(entry);
    --stats_.queued;
    room_.leave();
    return true;
  }

  Result<> stop(const Context& ctx) {
    {
      const std::scoped_lock lock(mutex_);
      closing_.cancel();
    }
    Result<> drained = users_.wait(ctx);
    if (drained) return drained;
    cut_off_.cancel({Errc::closed, "the worker pool was stopped"});
    users_.wait();
    return drained;
  }

  WorkerPoolStats stats() {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

 private:
  static std::unexpected<Error> closed() { return fail(Errc::closed, "the worker pool is stopping"); }

  Result<> take_room(const Context& ctx, WhenFull when_full) {
    DUNLIN_TRY(ctx.check());
    if (closing_.done()) return closed();
    if (room_.try_enter()) return {};
    if (when_full == WhenFull::refuse) return fail(Errc::full);
    Result<> entered = room_.enter(detail::with_cancel_of(ctx, closing_));
    if (entered || entered.error() == Errc::full) return entered;
    DUNLIN_TRY(ctx.check());
    return closed();
  }

  Entry* next_entry() {
    const std::scoped_lock lock(mutex_);
    if (queue_.empty()) {
      --workers_;
      return nullptr;
    }
    --stats_.queued;
    ++stats_.running;
    return queue_.pop_front();
  }

  /// `make_shared` and the like give their own line as the site.
  [[nodiscard]] std::string place() {
    const std::scoped_lock lock(place_mutex_);
    if (!place_.empty()) return place_;
    const detail::StackFrame* frame =
        made_by_.empty() ? nullptr : blocking([this] { return detail::TrueSite::in(made_by_); });
    return place_ = frame != nullptr ? fmt::format("{}:{}", frame->file, frame->line)
                                     : fmt::format("{}:{}", site_.file_name(), site_.line());
  }

  static void run(Entry& entry) {
    if (entry.queued_at == detail::never) {
      entry.result = entry.job(entry.ctx);
      return;
    }
    const trace::Span span(entry.ctx, "pool job",
                           {{"dunlin.queue_wait", std::chrono::duration<double>(now() - entry.queued_at).count()}});
    entry.result = entry.job(span);
    if (!entry.result) trace::fail(span, entry.result.error());
  }

  void work() {
    std::optional<detail::TrueSite> true_site;
    if (!made_by_.empty()) true_site.emplace(made_by_);
    while (Entry* entry = next_entry()) {
      const auto where = [this] { return "a job of the pool made at " + place(); };
      const Result<> survived = detail::recover([&] { run(*entry); }, where, &entry->ctx);
      const bool succeeded = entry->result.has_value();
      WaitGroup* const caller = entry->caller;
      if (!survived) entry->result = survived;
      if (caller == nullptr) {
        if (!succeeded) detail::log_error(where() + " failed", entry->result.error(), LogLevel::error, &entry->ctx);
        delete entry;
      }
      detail::destroy_locals();
      finish(!survived ? stats_.panicked : succeeded ? stats_.succeeded : stats_.failed);
      if (caller != nullptr) caller->done();
    }
  }

  void finish(std::uint64_t& counter) {
    const std::scoped_lock lock(mutex_);
    --stats_.running;
    ++counter;
    room_.leave();
  }

  const std::size_t most_workers_;
  const std::source_location site_;
  const detail::Backtrace made_by_;  // empty if the site is the program's
  Mutex place_mutex_;
  std::string place_;                                      // place_mutex_
  const CancelContext closing_ = Context().with_cancel();  // ended under mutex_
  const CancelContext cut_off_ = Context().with_cancel();
  detail::Gate room_;  // for jobs that are queued or running
  Mutex mutex_;
  detail::List<Entry> queue_;  // mutex_
  std::size_t workers_ = 0;    // mutex_
  WorkerPoolStats stats_;      // mutex_
  WaitGroup users_;            // workers, and callers on a visit
};

WorkerPool::WorkerPool(const WorkerPoolOptions& options, std::source_location site)
    : state_(std::make_unique<State>(options, site)) {
  if (options.workers == 0) throw std::invalid_argument("a WorkerPool needs at least one worker");
}

WorkerPool::~WorkerPool() {
  std::ignore = stop(Context());
}

Result<> WorkerPool::submit(const Context& ctx, WhenFull when_full, detail::FunctionRef<Job()> make_job) {
  const auto visit = state_->visit();
  auto entry = std::make_unique<State::Entry>();
  entry->ctx = ctx.without_cancel();
  DUNLIN_TRY(state_->add(ctx, when_full, *entry, [&] { entry->job = make_job(); }));
  std::ignore = entry.release();
  return {};
}

Result<> WorkerPool::run(const Context& ctx, WhenFull when_full, Job job) {
  const auto visit = state_->visit();
  State::Entry entry;
  WaitGroup finished;
  entry.ctx = ctx;
  entry.job = std::move(job);
  entry.caller = &finished;
  DUNLIN_TRY(state_->add(ctx, when_full, entry, [&] { finished.add(); }));
  if (!finished.wait(ctx) && state_->withdraw(entry)) {
    finished.done();
    return ctx.check();
  }
  finished.wait();
  return entry.result;
}

Result<> WorkerPool::stop(const Context& ctx) {
  return state_->stop(ctx);
}

WorkerPoolStats WorkerPool::stats() const {
  return state_->stats();
}

}  // namespace dunlin
