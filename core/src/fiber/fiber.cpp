#include "fiber/fiber.hpp"

#include <cxxabi.h>
#include <pthread.h>

#include <new>

#include "core/internal/per_thread.hpp"

namespace dunlin::detail {
namespace {

namespace raw = boost::context::detail;

constexpr std::size_t header_size = (sizeof(Fiber) + cache_line - 1) / cache_line * cache_line;

struct Birth {
  Fiber& fiber;
  Fiber::Main main;
};

[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] void enter(raw::transfer_t creator) {
  // Marks the outermost frame, or a backtrace would run off the top of the stack.
#if defined(__x86_64__)
  asm volatile(".cfi_undefined rip");
#elif defined(__aarch64__)
  asm volatile(".cfi_undefined x30");
#endif
  Fiber& fiber = static_cast<Birth*>(creator.data)->fiber;
  const Fiber::Main main = static_cast<Birth*>(creator.data)->main;
  main(fiber, fiber.arrive(raw::jump_fcontext(creator.fctx, nullptr)));
  __builtin_trap();
}

}  // namespace

#ifdef __x86_64__
// jump_fcontext is entered by a call and leaves by a jump. The processor's stack of return addresses is then out by
// one, and it mispredicts every return on the way back to user code. So it is entered by a jump too.
DUNLIN_PER_THREAD [[gnu::naked, gnu::no_sanitize_address, gnu::no_sanitize_thread]] raw::transfer_t jump_and_return(
    raw::fcontext_t /*to*/, void* /*message*/, decltype(&raw::jump_fcontext) /*jump*/) noexcept {
  asm(R"(
    lea 1f(%rip), %rax
    push %rax
    jmp *%rdx
1:  ret
  )");
}
#else
// Boost saves the floating-point mode with a stack on x86, and not on arm64.
raw::transfer_t jump_and_return(raw::fcontext_t to, void* message, decltype(&raw::jump_fcontext) jump) noexcept {
  std::uint64_t own = 0;
  std::uint64_t found = 0;
  asm volatile("mrs %0, fpcr" : "=r"(own) : : "memory");
  const raw::transfer_t transfer = jump(to, message);
  asm volatile("mrs %0, fpcr" : "=r"(found) : : "memory");
  if (found != own) asm volatile("msr fpcr, %0" : : "r"(own) : "memory");
  return transfer;
}
#endif

ExceptionState& thread_exception_state() noexcept {
  return *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
}

Fiber& Fiber::create(const Stack& stack, Main main) noexcept {
  char* top = stack.bottom + stack.size - header_size;
  Fiber& fiber = *::new (top) Fiber;
  fiber.stack = stack;
  // A brief visit, of which the sanitizers see nothing, tells the new stack who it is.
  Birth birth{fiber, main};
  fiber.context = raw::jump_fcontext(raw::make_fcontext(top, stack.size - header_size, enter), &birth).fctx;
#ifdef DUNLIN_TSAN
  fiber.sanitizer_state = __tsan_create_fiber(0);
#endif
  return fiber;
}

Stack Fiber::destroy() noexcept {
#ifdef DUNLIN_ASAN
  // ASan frees a fake stack when its owner leaves for good. Pose as the owner, and do so, without moving.
  void* own = nullptr;
  const void* own_bottom = nullptr;
  std::size_t own_size = 0;
  __sanitizer_start_switch_fiber(&own, stack.bottom, stack.size);
  __sanitizer_finish_switch_fiber(sanitizer_state, &own_bottom, &own_size);
  __sanitizer_start_switch_fiber(nullptr, own_bottom, own_size);
  __sanitizer_finish_switch_fiber(own, nullptr, nullptr);
  // The frames that never returned have left their red zones behind.
  __asan_unpoison_memory_region(context,
                                static_cast<std::size_t>(stack.bottom + stack.size - static_cast<char*>(context)));
#endif
#ifdef DUNLIN_TSAN
  __tsan_destroy_fiber(sanitizer_state);
#endif
  return stack;
}

void Fiber::await_shedding() const noexcept {
  spin_until([this] { return !is_shedding.load(std::memory_order_acquire); });
}

void Fiber::adopt_thread() noexcept {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, reinterpret_cast<void**>(&stack.bottom), &stack.size);
    pthread_attr_destroy(&attributes);
  }
#ifdef DUNLIN_TSAN
  sanitizer_state = __tsan_get_current_fiber();
#endif
}

void Fiber::abandon() const noexcept {
#ifdef DUNLIN_ASAN
  __lsan_register_root_region(stack.bottom, stack.size);
#endif
}

}  // namespace dunlin::detail
