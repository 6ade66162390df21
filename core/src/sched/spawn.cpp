#include "sched/spawn.hpp"

#include <dunlin/core/go.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/detail/hibernator.hpp>
#include <dunlin/detail/hooks.hpp>

#include <stdexcept>
#include <thread>

#include "sched/park.hpp"

namespace dunlin {
namespace detail {
namespace {

using OwnedHibernator = std::unique_ptr<Hibernator>;

constexpr Body hibernating_body = {
    .place =
        [](void* storage, void* source) noexcept {
          ::new (storage) OwnedHibernator(std::move(*static_cast<OwnedHibernator*>(source)));
        },
    .run = [](void* storage) -> Hibernator* {
      // While it runs the frame owns it, so that a panic destroys it too.
      OwnedHibernator& kept = *std::launder(static_cast<OwnedHibernator*>(storage));
      OwnedHibernator running = std::move(kept);
      if (running->step()) kept = std::move(running);
      return kept.get();
    },
};

}  // namespace

void spawn_in(Scheduler& scheduler, const SpawnRequest& request) {
  const RuntimeCall call;
  const bool local = call.goroutine() != nullptr && &call.goroutine()->scheduler == &scheduler;
  Goroutine& goroutine = local ? call.processor().new_goroutine() : scheduler.new_goroutine();
  request.body.place(goroutine.closure.data(), request.closure);
  goroutine.run = request.body.run;
  goroutine.site.store(request.site, std::memory_order_relaxed);
  goroutine.activity.store(Activity::runnable, std::memory_order_release);  // pairs with Registry::for_each
  ready(call, goroutine);
}

void spawn(const SpawnRequest& request) {
  if (Scheduler* scheduler = current_scheduler()) {
    spawn_in(*scheduler, request);
  } else if (!Scheduler::with_the_only([&](Scheduler& only) { spawn_in(only, request); })) {
    throw std::logic_error("go() needs a runtime: call it inside run(), or use Runtime::go");
  }
}

void go_hibernating(std::unique_ptr<Hibernator> body, std::source_location site) {
  spawn({hibernating_body, &body, site});
}

std::size_t processor_hint() noexcept {
  const Machine* machine = Machine::current();
  return machine != nullptr && machine->processor() != nullptr ? machine->processor()->index() : 0;
}

}  // namespace detail

void yield() {
  const detail::RuntimeCall call(detail::RuntimeCall::may_park);
  if (call.goroutine() != nullptr) {
    call.machine().yield();
  } else {
    std::this_thread::yield();
  }
}

Stats stats() {
  if (const detail::Scheduler* scheduler = detail::current_scheduler()) return scheduler->stats();
  Stats result;
  detail::Scheduler::with_the_only([&](const detail::Scheduler& only) { result = only.stats(); });
  return result;
}

}  // namespace dunlin
