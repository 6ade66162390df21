// The stack of a suspended fiber, read without running on it, which would make more of its pages resident.

#include "fiber/fiber.hpp"

namespace dunlin::detail {

#ifdef __x86_64__

namespace {

/// Boost.Context leaves r12 to r15, rbx, rbp and the return address this far above `Fiber::context`.
constexpr std::size_t saved_registers_offset = 16;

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

#else

/// Boost.Context leaves x19 to x30, and two more words, this far above `Fiber::context`.
constexpr std::size_t saved_registers_offset = 64;

/// The same for arm64, where g++ has no naked functions.
[[gnu::visibility("hidden")]] void call_as_if_from(void* argument, void (*fn)(void*),
                                                   const void* registers) asm("dunlin_call_as_if_from");

asm(R"(
    .pushsection .text
    .balign 4
    .globl dunlin_call_as_if_from
    .hidden dunlin_call_as_if_from
    .type dunlin_call_as_if_from, %function
dunlin_call_as_if_from:
    .cfi_startproc
    hint 34  // bti c
    stp x19, x30, [sp, -16]!
    mov x19, x2
    .cfi_remember_state
    .cfi_def_cfa x19, 112
    .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
    .cfi_offset \number, (\number - 19) * 8 - 112
    .endr
    blr x1
    ldp x19, x30, [sp], 16
    .cfi_restore_state
    ret
    .cfi_endproc
    .size dunlin_call_as_if_from, . - dunlin_call_as_if_from
    .popsection
)");

#endif

Backtrace Fiber::backtrace() const noexcept {
  Backtrace trace;
  // Through a volatile pointer, so that the compiler draws no conclusions about a body that it cannot read.
  auto* volatile call = call_as_if_from;
  call(
      &trace, [](void* result) { *static_cast<Backtrace*>(result) = Backtrace::here(); },
      static_cast<const char*>(context) + saved_registers_offset);
  return trace;
}

}  // namespace dunlin::detail
