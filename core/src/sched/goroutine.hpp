// G: a function, and a stack while it needs one.
#pragma once

#include <dunlin/detail/body.hpp>
#include <dunlin/detail/list.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <source_location>

#include "core/internal/hibernator.hpp"
#include "fiber/fiber.hpp"
#include "sched/origin.hpp"
#include "timer/timer_heap.hpp"

namespace dunlin::detail {

struct LocalValue;
class Machine;
class Scheduler;

/// What a goroutine is doing; and, when it is parked, why.
enum class Activity : std::uint8_t {
  dead,
  runnable,  // or running
  preempted,
  sleep,
  blocking,
  context,
  wait_group,
  chan_send,
  chan_receive,
  select,
  mutex,
  semaphore,
  condition,
  io_turn,
  io_read,
  io_write,
  hibernating,
};

/// For the dump, in the order of Activity.
inline constexpr std::array activity_names = {
    "dead",       "runnable",         "preempted",       "sleep",         "blocking call", "context",
    "wait group", "channel send",     "channel receive", "select",        "mutex",         "semaphore or RWMutex",
    "condition",  "turn on a socket", "network read",    "network write", "hibernating",
};
static_assert(activity_names.size() == std::to_underlying(Activity::hibernating) + 1);

/// What a goroutine may have to do with the program's thread-locals; see thread_keeping.cpp.
enum class Reliance : std::uint8_t {
  none,      // it is not in user code, or there are none to watch
  clean,     // it has run only on threads where they were untouched
  unproven,  // it has run where a use would not have shown
  relies,    // it keeps its thread until its work ends
};

/// When a goroutine was started. Four bytes last thirteen years.
using Birthday = std::chrono::duration<std::uint32_t, std::deci>;

inline Birthday to_birthday(TimePoint moment) noexcept {
  return std::chrono::duration_cast<Birthday>(moment.time_since_epoch());
}

/// What follows the record of a goroutine that runs a function.
struct Closure {
  void (*run)(void* storage);
  alignas(Body::alignment) std::array<std::byte, Body::capacity> storage;
};

/// Its block of memory goes on with its body, which is a Closure or a Hibernator.
///
/// A million of these must fit in a few hundred megabytes, so it has no field that is only a convenience.
/// Its fields belong to the thread that runs it, or that has taken it from a queue, unless they say otherwise.
struct Goroutine : Timer, ListNode<Goroutine> {
  explicit Goroutine(Scheduler& owner) noexcept : scheduler(owner) {}

  enum class Role : std::uint8_t {
    program,
    offspring,  // the program's, and started by a handler, which may be waiting for it
    library,    // it runs user code only while it has a `route`
  };

  [[nodiscard]] Culprit culprit() const noexcept {
    return {id.load(std::memory_order_relaxed), site.load(std::memory_order_relaxed), route, started_for};
  }
  [[nodiscard]] Origin& origin() const noexcept { return culprit().origin(); }

  [[nodiscard]] void* body() noexcept { return reinterpret_cast<std::byte*>(this) + sizeof(Goroutine); }

  /// Runs the body until it hibernates, and returns it; or until it ends or panics, and destroys it.
  [[gnu::always_inline]] Hibernator* run() {
    if (!hibernates) {
      Closure& closure = *std::launder(static_cast<Closure*>(body()));
      closure.run(closure.storage.data());
      return nullptr;
    }
    Hibernator* hibernator = std::launder(static_cast<Hibernator*>(body()));
    bool goes_on = false;
    const Defer destroy([&] {
      if (!goes_on) std::destroy_at(hibernator);
    });
    goes_on = hibernator->step();
    return goes_on ? hibernator : nullptr;
  }

  Scheduler& scheduler;
  Fiber* fiber = nullptr;      // null before it first runs, and while it hibernates
  Machine* machine = nullptr;  // where it runs, or last ran
  LocalValue* locals = nullptr;

  // For the dump, which reads them at any time.
  std::atomic<std::uint64_t> id{0};
  std::atomic<std::source_location> site;
  std::atomic<Birthday> born{};
  std::atomic<Activity> activity{Activity::dead};

  /// Set while a thread is on its stack, or still using this record. A goroutine can be woken, and even taken from a
  /// queue, before it has finished parking; whoever would run it waits for this.
  std::atomic<bool> on_thread{false};

  std::uint16_t pins = 0;    // while not zero, only `machine` may run it
  OriginId route = 0;        // zero outside a RequestScope, but for a Hibernator that calls user code
  OriginId started_for = 0;  // the route of the handler that started it, or its forebear; only for profiles

  // Other threads may read these two, so they do not share a byte with the last two, which change.
  Role role : 2 = Role::program;
  bool hibernates : 1 = false;
  std::uint8_t shard = 0;  // of the Registry
  std::uint8_t stack_class = 0;
  Reliance reliance : 2 = Reliance::none;
  bool has_run_long : 1 = false;  // in its present request
};

static_assert(sizeof(Goroutine) == 120, "a third of what an idle connection costs");

}  // namespace dunlin::detail
