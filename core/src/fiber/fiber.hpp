// A stack that can be switched to. Only this part of the runtime talks to Boost.Context, to the C++ runtime's
// per-thread exception state, and to the sanitizers.
#pragma once

#include <dunlin/detail/backtrace.hpp>
#include <dunlin/detail/list.hpp>

#include <algorithm>
#include <boost/context/detail/fcontext.hpp>

#include "base/cpu.hpp"
#include "fiber/request_meter.hpp"
#include "fiber/stack_arena.hpp"

#if defined(DUNLIN_ASAN)
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#elif defined(DUNLIN_TSAN)
#include <sanitizer/tsan_interface.h>
#endif

namespace dunlin::detail {

class BeforePark;
class FiberPool;
struct RequestNote;

/// `__cxa_eh_globals`, as the Itanium ABI lays it out. The C++ runtime keeps one per thread; but code parks in catch
/// blocks and in destructors during unwinding, so it has to travel with the stack.
struct ExceptionState {
  void* caught = nullptr;
  unsigned int uncaught = 0;
};

/// The calling thread's. Its address never changes.
ExceptionState& thread_exception_state() noexcept;

/// Calls `jump`, which is Boost's jump_fcontext.
boost::context::detail::transfer_t jump_and_return(boost::context::detail::fcontext_t to, void* message,
                                                   decltype(&boost::context::detail::jump_fcontext) jump) noexcept;

struct Fiber : ListNode<Fiber> {
  /// Never returns. `message` is that of the first switch to the fiber.
  using Main = void (*)(Fiber& self, void* message);

  /// Makes a fiber at the top of `stack`.
  static Fiber& create(const Stack& stack, Main main) noexcept;

  /// Ends a suspended fiber without unwinding it, and returns its stack.
  Stack destroy() noexcept;

  /// Makes this stand for the calling thread's own stack.
  void adopt_thread() noexcept;

  /// Tells the leak checker that this fiber will never finish, so what it holds is not lost.
  void abandon() const noexcept;

  /// Whether a frame is on its stack. A program may park while it is on one of its own making.
  [[nodiscard]] bool holds(const void* frame) const noexcept { return frame >= stack.bottom && frame < this; }

  /// Starts to load the frames that its running goroutine will return through. After a long wait they would miss the
  /// cache one after another, which cost a proxy a tenth of its time.
  [[gnu::always_inline]] void prefetch_callers() const noexcept {
    constexpr std::ptrdiff_t frames_of_a_handler = 8 << 10;
    const auto* frames = static_cast<const char*>(__builtin_frame_address(0));
    const std::ptrdiff_t size = std::min(reinterpret_cast<const char*>(this) - frames, frames_of_a_handler);
    for (std::ptrdiff_t offset = 0; offset < size; offset += std::ptrdiff_t{cache_line})
      __builtin_prefetch(frames + offset, 1);
  }

  /// Starts to load the innermost frames of a fiber that is suspended.
  void prefetch() const noexcept {
    constexpr std::size_t frames_of_a_wait = 768;
    for (std::size_t offset = 0; offset < frames_of_a_wait; offset += cache_line) {
      __builtin_prefetch(static_cast<const char*>(context) + offset, 1);
    }
  }

  /// Of a fiber that is suspended, and will stay so until this returns.
  [[nodiscard]] Backtrace backtrace() const noexcept;

  /// Suspends this fiber, which is running, and resumes `target`. `exceptions` is the calling thread's.
  /// Returns the message of the switch that comes back, perhaps on another thread.
  void* switch_to(Fiber& target, void* message, ExceptionState& exceptions) noexcept {
    saved_exceptions = exceptions;
    exceptions = target.saved_exceptions;
    target.resumed_by = this;
    target.rest.store(Rest::running, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (target.is_shedding.load(std::memory_order_acquire)) [[unlikely]]
      target.await_shedding();
    auto* const destination = target.context;
#if defined(DUNLIN_ASAN)
    __sanitizer_start_switch_fiber(&sanitizer_state, target.stack.bottom, target.stack.size);
#elif defined(DUNLIN_TSAN)
    __tsan_switch_to_fiber(target.sanitizer_state, 0);
#endif
    return arrive(jump_and_return(destination, message, boost::context::detail::jump_fcontext));
  }

  void* arrive(boost::context::detail::transfer_t transfer) noexcept {
#ifdef DUNLIN_ASAN
    __sanitizer_finish_switch_fiber(sanitizer_state, nullptr, nullptr);
#endif
    resumed_by->context = transfer.fctx;
    resumed_by->rest.store(Rest::brief, std::memory_order_release);  // pairs with StackShedder
    return transfer.data;
  }

  void await_shedding() const noexcept;

  // Shared with the StackShedder.
  enum class Rest : std::uint8_t { running, brief, lasting, shed };
  std::atomic<Rest> rest{Rest::running};
  std::atomic<bool> is_shedding{false};
  std::uint8_t stack_class = 0;
  std::uint32_t place = 0;  // in its list, under its lock

  // All of these belong to whoever runs the fiber, or is about to.
  boost::context::detail::fcontext_t context = nullptr;
  Fiber* resumed_by = nullptr;
  ExceptionState saved_exceptions;
  Stack stack;
  FiberPool* pool = nullptr;
  const BeforePark* before_park = nullptr;
  RequestMeter meter;
  Duration waited_for_p = {};  // while its goroutine is timed; only differences mean anything
  RequestNote* note = nullptr;
  Backtrace* thrown = nullptr;      // owned; where the exception that is unwinding the stack came from
  void* sanitizer_state = nullptr;  // ASan's fake stack, or TSan's fiber
};

}  // namespace dunlin::detail
