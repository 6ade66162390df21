// G: a function, and a stack while it needs one.
#pragma once

#include <dunlin/detail/body.hpp>
#include <dunlin/detail/list.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <source_location>

#include "fiber/fiber.hpp"
#include "timer/timer_heap.hpp"

namespace dunlin::detail {

class Machine;
class Scheduler;

/// What a goroutine is doing; and, when it is parked, why.
enum class Activity : std::uint8_t {
  dead,
  runnable,  // or running
  sleep,
  context,
  wait_group,
  io_turn,
  io_read,
  io_write,
  hibernating,
};

/// A million of these must fit in a few hundred megabytes, so it has no field that is only a convenience.
/// Its fields belong to the thread that runs it, or that has taken it from a queue, unless they say otherwise.
struct Goroutine : Timer, ListNode<Goroutine> {
  explicit Goroutine(Scheduler& owner) noexcept : scheduler(owner) {}

  Scheduler& scheduler;
  Fiber* fiber = nullptr;      // null before it first runs, and while it hibernates
  Machine* machine = nullptr;  // where it runs, or last ran
  Hibernator* (*run)(void* closure) = nullptr;

  // For the dump, which reads them at any time.
  std::atomic<std::uint64_t> id{0};
  std::atomic<std::source_location> site;
  std::atomic<Activity> activity{Activity::dead};

  /// Set while a thread is on its stack, or still using this record. A goroutine can be woken, and even taken from a
  /// queue, before it has finished parking; whoever would run it waits for this.
  std::atomic<bool> on_thread{false};

  std::uint16_t pins = 0;   // while not zero, only `machine` may run it
  std::uint16_t shard = 0;  // of the Registry

  alignas(std::max_align_t) std::array<std::byte, Body::capacity> closure;
};

static_assert(sizeof(Goroutine) <= 192);

}  // namespace dunlin::detail
