// The stack of a suspended fiber, read without running on it, which would make more of its pages resident.

#include "fiber/fiber.hpp"

namespace dunlin::detail {

#ifdef __x86_64__

namespace {

/// Calls `fn(argument)` from a frame that tells the unwinder that its caller's registers are at `registers`.
[[gnu::naked, gnu::noinline, gnu::no_sanitize_address, gnu::no_sanitize_thread]] void call_as_if_from(
    void* /*argument*/, void (* /*fn*/)(void*), const void* /*registers*/) {
  asm(R"(
    push %rbx
    mov %rdx, %rbx
    .cfi_def_cfa %rbx, 56
    .cfi_offset %r12, -56
    .cfi_offset %r13, -48
    .cfi_offset %r14, -40
    .cfi_offset %r15, -32
    .cfi_offset %rbx, -24
    .cfi_offset %rbp, -16
    call *%rsi
    pop %rbx
    .cfi_def_cfa %rsp, 8
    .cfi_restore %r12
    .cfi_restore %r13
    .cfi_restore %r14
    .cfi_restore %r15
    .cfi_restore %rbx
    .cfi_restore %rbp
    ret
  )");
}

}  // namespace

Backtrace Fiber::backtrace() const noexcept {
  Backtrace trace;
  // Through a volatile pointer, so that the compiler draws no conclusions about a body that it cannot read.
  auto* volatile call = call_as_if_from;
  call(
      &trace, [](void* result) { *static_cast<Backtrace*>(result) = Backtrace::here(); },
      static_cast<const char*>(context) + saved_registers_offset);
  return trace;
}

#else

Backtrace Fiber::backtrace() const noexcept {
  return {};
}

#endif

}  // namespace dunlin::detail
