#include "sched/spawn.hpp"

#include <dunlin/core/go.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/detail/hooks.hpp>

#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "base/held_locks.hpp"
#include "core/internal/hibernator.hpp"
#include "sched/park.hpp"

namespace dunlin {
namespace detail {

namespace {

template <class Use>
void with_runtime(Use use) {
  if (Scheduler* scheduler = current_scheduler()) {
    use(*scheduler);
  } else if (!Scheduler::with_the_only(use)) {
    throw std::logic_error("go() needs a runtime: call it inside run(), or use Runtime::go");
  }
}

}  // namespace

// Offspring are not held back at `max_threads`, since a handler or the holder of a lock may be waiting for them.
[[gnu::noinline]] void inherit(Goroutine& goroutine, const SpawnRequest& request, const Goroutine* parent) noexcept {
  using Role = Goroutine::Role;
  if (parent != nullptr && (parent->stack_class == StackClasses::full || parent->role != Role::program ||
                            others_may_wait_for(held_locks()))) {
    const bool is_library_code = parent->role == Role::library && parent->route == 0 && request.stack_size == 0;
    goroutine.role = is_library_code ? Role::library : Role::offspring;
    if (parent->stack_class != StackClasses::crowd) goroutine.stack_class = StackClasses::full;
  }
  if (request.stack_size == 0) return;
  goroutine.stack_class =
      request.stack_size == handler_stack ? StackClasses::full : StackClasses::class_of(request.stack_size);
}

void spawn_in(Scheduler& scheduler, const SpawnRequest& request) {
  if (request.stack_size > StackClasses::largest && request.stack_size != handler_stack)
    throw std::invalid_argument("a goroutine's stack_size must be at most 1 GiB");
  const RuntimeCall call;
  Goroutine& goroutine = call.is_in(scheduler) ? call.processor().new_goroutine() : scheduler.new_goroutine();
  ready(call, prepare(goroutine, request, call.goroutine()));
}

void spawn(const SpawnRequest& request) {
  with_runtime([&](Scheduler& scheduler) { spawn_in(scheduler, request); });
}

void spawn_hibernator(std::source_location site, std::size_t size, FunctionRef<Hibernator*(void* room)> make) {
  with_runtime([&](Scheduler& scheduler) {
    Registry::Record record = Registry::allocate(scheduler, size);
    const Hibernator* hibernator = make(record->body());
    if (hibernator != record->body()) std::abort();
    record->hibernates = true;
    record->role = Goroutine::Role::library;
    record->stack_class = StackClasses::full;

    const RuntimeCall call;
    const Goroutine* parent = call.goroutine();
    if (!hibernator->is_library_code()) {
      record->route = std::max(parent != nullptr ? parent->route : Origin::unnamed, Origin::unnamed);
    }
    Goroutine& goroutine =
        call.is_in(scheduler) ? call.processor().adopt(std::move(record)) : scheduler.adopt(std::move(record));
    ready(call, publish(goroutine, site));
  });
}

GoroutineHome GoroutineHome::of_caller() noexcept {
  const RuntimeCall call;
  GoroutineHome home;
  if (call.goroutine() != nullptr) home.scheduler_ = &call.goroutine()->scheduler;
  return home;
}

bool GoroutineHome::has_stopped() const noexcept {
  return scheduler_ != nullptr && scheduler_->stopping();  // one that abandons a goroutine is never freed
}

std::size_t processor_hint() noexcept {
  const Machine* machine = Machine::current();
  const Processor* processor = machine != nullptr ? machine->processor() : nullptr;
  return processor != nullptr ? processor->index() : 0;
}

}  // namespace detail

void yield() {
  const detail::RuntimeCall call(detail::RuntimeCall::may_park);
  if (call.goroutine() != nullptr) {
    detail::run_before_park(*call.goroutine());
    call.machine().yield();
  } else {
    std::this_thread::yield();
  }
}

Stats stats() {
  Stats result;
  detail::Scheduler::with_the_callers([&](const detail::Scheduler& scheduler) { result = scheduler.stats(); });
  return result;
}

}  // namespace dunlin
